// The steps that merge the target into the work, have its conflicts resolved, and take a merge back.

import { randomUUID } from "node:crypto";
import { CockpitError } from "../../contract/errors.ts";
import { sentence } from "../../contract/sentences/index.ts";
import { joinSentences, type Said, SaidError, withFacts } from "../../contract/sentences/said.ts";
import { askToResolve, canResolveConflicts } from "../../core/task/landing.ts";
import { presentNameOf } from "../../git/branches.ts";
import { withRetries } from "../../git/git.ts";
import { commitToMerge } from "../../git/landed.ts";
import { joinSquashed, markedIn, mergeIn, pathsBroughtBy, putBack } from "../../git/merge.ts";
import { listed, operationIn, type RawPath, shown, splitAtNul } from "../../git/plumbing/checkout.ts";
import { changesBetween, versionsAt } from "../../git/plumbing/trees.ts";
import { restoreFiles } from "../../git/restore.ts";
import { followPointers } from "../../git/submodules.ts";
import { transact } from "../../tasks/index.ts";
import { byproductsOf } from "../../workspaces/byproducts.ts";
import { checkpointFolderOf, takeCheckpoint } from "../../workspaces/checkpoints.ts";
import { addBases, followBranch, lineageOf } from "../../workspaces/lineage.ts";
import { blocked, ending, type LandingResult, type Step } from "./store.ts";
import { commitAll, headOf, mergeMessage, type StepOf, sparing, type Work, workspaceOf } from "./work.ts";

/** A submodule that stayed behind would be verified, and later committed, as the task's change. */
async function followSubmodules(work: Work): Promise<void> {
  const [problem] = await followPointers(work.checkout.usersGit, workspaceOf(work).recipe);
  if (problem) throw new SaidError(problem);
}

async function afterMerge(work: Work, base: string): Promise<Step> {
  const { kind, target } = work.job;
  const tip = await headOf(work);
  if (kind === "land") return { kind: "verify", base, tip };
  return ending({ status: "updated", commit: tip, ...withFacts("message", sentence("up_to_date", { target })) });
}

function conflicted({ job }: Work, paths: RawPath[], why: Said): LandingResult {
  const message = sentence("conflicts_with_target", { target: job.target, files: listed(paths), cause: why });
  const advice = sentence("resolve_by_hand", { target: job.target, worktree: job.worktree.path });
  return { status: "conflicts", conflicts: paths.map(shown), ...withFacts("message", joinSentences(message, advice)) };
}

/** Takes the worktree back to a commit. Its files are stored first, as an agent or a person may have edited them. */
async function goBackTo(work: Work, before: string): Promise<void> {
  const { services, checkout } = work;
  const workspace = workspaceOf(work);
  const [stored] = await takeCheckpoint(services, workspace, checkout);
  services.records.workspaces.saveCheckpoint(workspace.id, "latest", stored);
  await withRetries(() => putBack(checkpointFolderOf(services, workspace.id).open(checkout), stored, before));
  await followPointers(checkout.usersGit, workspace.recipe);
}

/** Git merges nothing over an uncommitted change. The set-up's are nobody's work, and give way. */
async function clearSetUpFiles(work: Work, commit: string): Promise<void> {
  const { services, checkout } = work;
  const workspace = workspaceOf(work);
  const marked = byproductsOf(services, workspace.id).marks.filter(([, { why }]) => why === "setup");
  const brought = marked.length > 0 ? await pathsBroughtBy(checkout, commit) : new Set();
  const changes = marked.filter(([path]) => brought.has(path));
  if (changes.length === 0) return;
  const inHead = await versionsAt(
    checkout,
    await headOf(work),
    changes.map(([path]) => path),
  );
  await restoreFiles(
    checkout,
    changes.map(([path, { version }]) => ({ path, before: version, after: inHead.get(path) ?? null })),
  );
}

export async function undoMerge(work: Work, before: string): Promise<void> {
  if ((await operationIn(work.checkout)) || (await headOf(work)) !== before) await goBackTo(work, before);
}

/** Git writes the files first, so a merge that a reboot cut short may show only as changes to what it brings. */
async function wasBegun(work: Work, step: StepOf<"merge">): Promise<boolean> {
  const { checkout } = work;
  if ((await operationIn(checkout)) === "merge") return true;
  if (step !== work.resumed) return false;
  const brought = await pathsBroughtBy(checkout, step.base);
  const status = splitAtNul(await checkout.git.raw(["status", "--porcelain", "--no-renames", "-uall", "-z"]));
  return status.some((entry) => brought.has(entry.slice(3)));
}

/** Leaving foreign commits out would undo them on the branch that they belong to, so the work moves off it first. */
async function leaveOthersBranch(work: Work): Promise<void> {
  const { services, job, checkout } = work;
  const { git } = checkout;
  const workspace = workspaceOf(work);
  const [present, head] = [await git.branch(), await headOf(work)];
  const own = await presentNameOf(git, workspace.ownBranch);
  if (!present || present === own || present.startsWith(`${own}-`)) return;
  const branch = `${own}-${head.slice(0, 8)}`;
  await git.run("switch", "--quiet", "--force-create", branch);
  await followBranch(services, workspace, git, { head, branch });
  job.warning = joinSentences(job.warning, sentence("moved_off_branch", { from: present, branch }));
}

export async function mergeStep(work: Work, step: StepOf<"merge">): Promise<Step> {
  const { services, job, checkout } = work;
  const { base, before } = step;
  if (await wasBegun(work, step)) await goBackTo(work, before);
  const workspace = workspaceOf(work);
  const { landed } = workspace;
  if (landed) await joinSquashed(checkout, landed, base);
  const { commit: merged, purpose } = await commitToMerge(
    checkout,
    lineageOf(services, workspace),
    await headOf(work),
    base,
    landed ? [landed.commit] : [],
  );
  if (purpose === "reapplies") {
    services.records.workspaces.addOwnCommits(workspace.id, [merged]);
    job.squashes = true;
    job.warning = joinSentences(job.warning, sentence("work_reapplied", { target: job.target }));
  } else {
    if (purpose) await leaveOthersBranch(work);
    addBases(services, workspace.id, [merged]);
  }
  await clearSetUpFiles(work, merged);
  const overwritten = await changesBetween(checkout, "HEAD", merged);
  const paths = await sparing(work, checkout, overwritten, () => mergeIn(checkout, merged, mergeMessage(work)));
  await followSubmodules(work);
  if (paths.length === 0) return afterMerge(work, base);
  if (job.resolves) return { kind: "resolve", base, merged, before, paths, messageId: randomUUID() };
  return { kind: "putBack", before, outcome: conflicted(work, paths, sentence("no_agent_asked")) };
}

const resolveRequest = (target: string, paths: RawPath[]): string =>
  `Cockpit is merging ${target} into your branch, and these files conflict:\n\n${paths.map((path) => `- ${shown(path)}`).join("\n")}\n\n` +
  "Edit each so that it keeps what both sides meant, and remove every conflict marker. Where one side deleted a file, " +
  "delete it or edit it. Do not commit or abort the merge: Cockpit concludes it when you end your turn.";

/** Sends the message unless it has been sent. False if the agent cannot take it. */
function askAgent({ services, job }: Work, taskId: string, { paths, messageId }: StepOf<"resolve">): boolean {
  const { messages } = services.records;
  return transact(services, (transaction) => {
    if (messages.outcome(taskId, messageId) !== undefined) return true;
    if (!canResolveConflicts(transaction.task(taskId))) return false;
    messages.add(taskId, messageId, { text: resolveRequest(job.target, paths), media: [] });
    transaction.apply(taskId, (change) => askToResolve(change, messageId));
    return true;
  });
}

export async function resolveStep(work: Work, step: StepOf<"resolve">): Promise<Step> {
  const { services, job, checkout, signal } = work;
  const { base, merged = base, before, paths, messageId } = step;
  const { messages, reports } = services.records;
  const giveUp = (why: Said): Step => ({ kind: "putBack", before, outcome: conflicted(work, paths, why) });
  const { taskId } = job;
  if (!taskId || !askAgent(work, taskId, step)) return giveUp(sentence("no_agent_to_resolve"));
  const seq = await services.notifier.until([taskId], () => messages.outcome(taskId, messageId) ?? undefined, {
    signal,
  });
  const report = typeof seq === "number" ? reports.get(taskId, seq) : null;
  if (["approval", "question", "usage_limit"].includes(report?.stopReason ?? "")) {
    const outcome = blocked(sentence(report?.stopReason === "usage_limit" ? "resolver_limited" : "resolver_waits"));
    return ending({ ...outcome, conflicts: paths.map(shown) });
  }
  if (report?.stopReason !== "turn_ended" || report.cancelled) return giveUp(sentence("resolver_cut_short"));
  try {
    const tip = await commitAll(work, mergeMessage(work));
    const isResolved =
      (await checkout.git.isAncestor(merged, tip)) && (await markedIn(checkout, tip, paths)).length === 0;
    if (isResolved) return afterMerge(work, base);
  } catch (error) {
    if (!(error instanceof CockpitError) || error.code !== "unresolved_conflicts") throw error;
  }
  return giveUp(sentence("not_resolved", { turn: report.turn }));
}
