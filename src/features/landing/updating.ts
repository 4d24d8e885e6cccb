// The steps that bring a worktree's branch up to date with its target.

import { randomUUID } from "node:crypto";
import { CockpitError } from "../../contract/errors.ts";
import { errorFor, sentence } from "../../contract/sentences/index.ts";
import { joinSentences, type Said, SaidError, withFacts } from "../../contract/sentences/said.ts";
import { askToResolve, canResolveConflicts } from "../../core/task/landing.ts";
import { checkoutLock, commitFiles } from "../../git/commit.ts";
import { readFiles } from "../../git/files.ts";
import { type Git, withRetries } from "../../git/git.ts";
import { joinSquashed, markedIn, mergeIn, pathsBroughtBy, putBack } from "../../git/merge.ts";
import { listed, operationIn, type RawPath, shown, splitAtNul } from "../../git/plumbing/checkout.ts";
import { withScratchObjects } from "../../git/plumbing/objects.ts";
import { transact } from "../../tasks/index.ts";
import { checkpointFolderOf, followBranch, takeCheckpoint } from "../../workspaces/checkpoints.ts";
import {
  blocked,
  ending,
  headOf,
  type LandingResult,
  type Step,
  type StepOf,
  type Work,
  workspaceOf,
} from "./store.ts";

export async function tipOf(git: Git, target: string): Promise<string> {
  const tip = await git.commitOf(`refs/heads/${target}`);
  if (tip) return tip;
  throw errorFor("invalid_argument", "target_branch_missing", { target }, "into");
}

/** This also concludes a merge whose files are resolved. */
async function commitAll(work: Work, message: string): Promise<string> {
  const { services, job, checkout } = work;
  const { commit, branch, warnings } = await checkoutLock.hold(checkout.git.folder, () =>
    withScratchObjects(checkout, async (scratch) => {
      const files = await readFiles(scratch, { home: services.paths.root, includesLargeFiles: true });
      if (files.branch === job.target) throw errorFor("invalid_argument", "worktree_on_target", { target: job.target });
      return commitFiles(scratch, files, files.operation === "merge" ? mergeMessage(work) : message);
    }),
  );
  job.warning ||= joinSentences(...warnings);
  const workspace = workspaceOf(work);
  if (workspace) await followBranch(services, workspace, checkout.git, { head: commit, branch });
  return commit;
}

const mergeMessage = ({ job }: Work): string => `Merge ${job.target} into ${job.worktree.branch}`;

/** The outcome `landed` if the target already holds this work, also as a squash. Otherwise undefined. */
export async function landedAlready(
  work: Pick<Work, "services" | "job">,
  git: Git,
  tip: string,
): Promise<LandingResult | undefined> {
  const base = await tipOf(git, work.job.target);
  const earlier = workspaceOf(work)?.landed;
  const commit = earlier?.tip === tip && (await git.isAncestor(earlier.commit, base)) ? earlier.commit : tip;
  if (commit === tip && !(await git.isAncestor(tip, base))) return undefined;
  return {
    status: "landed",
    commit,
    tip,
    tree: await git.treeOf(tip),
    ...withFacts("message", sentence("landed_already", { target: work.job.target })),
  };
}

export const mergeAgain = async (work: Work): Promise<Step> => ({
  kind: "merge",
  base: await tipOf(work.checkout.git, work.job.target),
  before: await headOf(work),
});

export async function commitStep(work: Work): Promise<Step> {
  const tip = await commitAll(work, work.job.name);
  const outcome = work.job.kind === "land" && (await landedAlready(work, work.checkout.git, tip));
  return outcome ? ending(outcome) : mergeAgain(work);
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
  if (!workspace) throw new SaidError(sentence("worktree_and_branch_gone"));
  const [stored] = await takeCheckpoint(services, workspace, checkout);
  services.records.workspaces.saveCheckpoint(workspace.id, "latest", stored);
  await withRetries(() => putBack(checkpointFolderOf(services, workspace.id).open(checkout), stored, before));
}

export async function undoMerge(work: Work, before: string): Promise<void> {
  if (operationIn(work.checkout) || (await headOf(work)) !== before) await goBackTo(work, before);
}

/** Git writes the files first, so a merge that a reboot cut short may show only as changes to what it brings. */
async function wasBegun(work: Work, step: StepOf<"merge">): Promise<boolean> {
  const { checkout } = work;
  if (operationIn(checkout) === "merge") return true;
  if (step !== work.resumed) return false;
  const brought = await pathsBroughtBy(checkout, step.base);
  const status = splitAtNul(await checkout.git.raw(["status", "--porcelain", "--no-renames", "-uall", "-z"]));
  return status.some((entry) => brought.has(entry.slice(3)));
}

export async function mergeStep(work: Work, step: StepOf<"merge">): Promise<Step> {
  const { job, checkout } = work;
  const { base, before } = step;
  if (await wasBegun(work, step)) await goBackTo(work, before);
  const earlier = workspaceOf(work)?.landed;
  if (earlier) await joinSquashed(checkout, earlier, base);
  const paths = await mergeIn(checkout, base, mergeMessage(work));
  if (paths.length === 0) return afterMerge(work, base);
  if (job.resolves) return { kind: "resolve", base, before, paths, messageId: randomUUID() };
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
  const { base, before, paths, messageId } = step;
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
      (await checkout.git.isAncestor(base, tip)) && (await markedIn(checkout, tip, paths)).length === 0;
    if (isResolved) return afterMerge(work, base);
  } catch (error) {
    if (!(error instanceof CockpitError) || error.code !== "unresolved_conflicts") throw error;
  }
  return giveUp(sentence("not_resolved", { turn: report.turn }));
}
