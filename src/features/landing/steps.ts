// Takes a landing or an update from one step to the next.

import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { CockpitError } from "../../contract/errors.ts";
import {
  errorFor,
  joinLines,
  joinSentences,
  type Said,
  SaidError,
  saidIn,
  saidOf,
  sentence,
  withFacts,
} from "../../contract/sentences/index.ts";
import type { Verification } from "../../contract/views.ts";
import { askToResolve, canResolveConflicts } from "../../core/task/landing.ts";
import type { WorktreeWorkspace } from "../../core/workspace/workspace.ts";
import { foreignCommits, holderOf, presentNameOf } from "../../git/branches.ts";
import { checkoutLock } from "../../git/commit.ts";
import type { Files } from "../../git/files.ts";
import { isFolder } from "../../git/folders.ts";
import { Git, withRetries } from "../../git/git.ts";
import { commitToMerge } from "../../git/landed.ts";
import { joinSquashed, markedIn, mergeIn, pathsBroughtBy, putBack } from "../../git/merge.ts";
import {
  type Checkout,
  listed,
  openCheckout,
  operationIn,
  type RawPath,
  shown,
  splitAtNul,
} from "../../git/plumbing/checkout.ts";
import { withScratchObjects } from "../../git/plumbing/objects.ts";
import { changesBetween, type PathChange, versionsIn } from "../../git/plumbing/trees.ts";
import { restoreFiles } from "../../git/restore.ts";
import { followPointers } from "../../git/submodules.ts";
import { followMove, moveForward, squash } from "../../git/target.ts";
import { MARK_VARIABLE } from "../../helpers/environment.ts";
import { unhandled } from "../../helpers/errors.ts";
import { markOf } from "../../keeper/process-tree.ts";
import { othersAtWork, type Services, transact } from "../../tasks/index.ts";
import { byproductsOf } from "../../workspaces/byproducts.ts";
import { type Sides, storedSides, withWorkChange } from "../../workspaces/change.ts";
import { checkpointFolderOf, takeCheckpoint } from "../../workspaces/checkpoints.ts";
import { resultAfter, runCheck, standingPass } from "../../workspaces/checks.ts";
import { commitChange, refuseCopies, refuseStrandedPointers } from "../../workspaces/commit.ts";
import { keepOverwritten } from "../../workspaces/kept.ts";
import { addBases, followBranch, lineageOf } from "../../workspaces/lineage.ts";
import { allOf, workStandingOf } from "../../workspaces/standing.ts";
import { beginWatch, endWatch } from "../../workspaces/watch.ts";
import { blocked, ending, type LandingResult, type Step, type StoredLanding } from "./store.ts";

interface Work {
  services: Services;
  job: StoredLanding;
  /** The job's own folder, for its verifications. */
  folder: string;
  /** The worktree. Its `usersGit` marks the processes that it starts, such as hooks, so that a cancel can end them. */
  checkout: Checkout;
  signal: AbortSignal;
  /** The step that an earlier daemon stored, and may have half done. */
  resumed: Step;
}

type StepOf<Kind extends Step["kind"]> = Extract<Step, { kind: Kind }>;

/** It throws for a Fleet run that never made its worktree. */
function workspaceOf({ services, job }: Pick<Work, "services" | "job">): WorktreeWorkspace {
  const workspace = services.records.workspaces.get(job.workspaceId);
  if (workspace?.kind === "worktree") return workspace;
  throw new SaidError(sentence("worktree_and_branch_gone"));
}

/** The worktree is opened by the first step that needs it. */
export type StepContext = Omit<Work, "checkout"> & Partial<Work>;

const headOf = ({ checkout }: Work): Promise<string> => checkout.git.run("rev-parse", "HEAD");

export async function tipOf(git: Git, target: string): Promise<string> {
  const tip = await git.commitOf(`refs/heads/${target}`);
  if (tip) return tip;
  throw errorFor("invalid_argument", "target_branch_missing", { target }, "into");
}

/** This also concludes a merge whose files are resolved. */
async function commitAll(work: Work, message: string): Promise<string> {
  const { services, job, checkout } = work;
  function messageFor({ branch, operation }: Files): string {
    if (branch === job.target) throw errorFor("invalid_argument", "worktree_on_target", { target: job.target });
    return operation === "merge" ? mergeMessage(work) : message;
  }
  const { commit, warnings } = await checkoutLock.hold(checkout.git.folder, () =>
    commitChange(services, workspaceOf(work), checkout, {}, messageFor),
  );
  job.warning ||= joinSentences(...warnings);
  return commit;
}

const mergeMessage = ({ job }: Work): string => `Merge ${job.target} into ${job.worktree.branch}`;

const mergeAgain = async (work: Work): Promise<Step> => ({
  kind: "merge",
  base: await tipOf(work.checkout.git, work.job.target),
  before: await headOf(work),
});

/** The end of a landing that has nothing to put on its target. */
async function withNothingToLand(
  work: Pick<Work, "services" | "job">,
  scratch: Checkout,
  sides: Sides,
): Promise<LandingResult | undefined> {
  const { services, job } = work;
  const { git } = scratch;
  const { target } = job;
  const workspace = workspaceOf(work);
  const base = await tipOf(git, target);
  const { shown, strays } = await workStandingOf(services, workspace, scratch, sides, [base]);
  job.strays = strays.length > 0 ? allOf(strays) : undefined;
  if (shown === "new") return undefined;
  if (job.strays) return blocked(sentence("work_elsewhere", { cause: job.strays }));
  if (shown === "empty") return { status: "empty", ...withFacts("message", sentence("nothing_to_land")) };
  // Whoever put the work on the target, a landing succeeds only if it passes.
  if (job.check && !standingPass(services, workspace, sides.to)) {
    job.squashes = true;
    return undefined;
  }
  const tip = sides.head ?? base;
  const known = workspace.landed?.tip === tip ? workspace.landed.commit : tip;
  const commit = (await git.isAncestor(known, base)) ? known : base;
  return {
    status: "landed",
    commit,
    tip,
    tree: sides.to,
    ...withFacts("message", sentence("landed_already", { target })),
  };
}

async function commitStep(work: Work): Promise<Step> {
  const { services, job, checkout } = work;
  const tip = await commitAll(work, job.name);
  const judge = async (scratch: Checkout): Promise<LandingResult | undefined> =>
    withNothingToLand(work, scratch, await storedSides(services, workspaceOf(work), scratch, tip));
  const stored = checkpointFolderOf(services, job.workspaceId).open(checkout);
  const outcome = job.kind === "land" && (await withScratchObjects(stored, judge));
  return outcome ? ending(outcome) : mergeAgain(work);
}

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
  const inHead = await versionsIn(checkout, "HEAD");
  await restoreFiles(
    checkout,
    changes.map(([path, { version }]) => ({ path, before: version, after: inHead.get(path) ?? null })),
  );
}

async function undoMerge(work: Work, before: string): Promise<void> {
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

/** For a merge that makes these changes in a checkout. */
async function sparing<Result>(
  { services, job }: Work,
  checkout: Checkout,
  changes: PathChange[],
  merge: () => Promise<Result>,
): Promise<Result> {
  const settle = await keepOverwritten(services, job.workspaceId, checkout, changes);
  try {
    return await merge();
  } finally {
    job.warning = joinSentences(job.warning, await settle());
  }
}

async function mergeStep(work: Work, step: StepOf<"merge">): Promise<Step> {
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

async function resolveStep(work: Work, step: StepOf<"resolve">): Promise<Step> {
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

const MOST_REPEATS = 3;

/** What passed must be what lands, so the command may change none of the files. */
async function verifyCommit(work: Work, tip: string): Promise<Verification | undefined> {
  const { services, job, checkout, signal } = work;
  if (!job.check) return undefined;
  const workspace = workspaceOf(work);
  const { environment } = job;
  const run = { folder: join(work.folder, String(job.repeats)), tree: await checkout.git.treeOf(tip), environment };
  const name = `landing-${job.id}`;
  beginWatch(services, workspace, name, run.tree, othersAtWork(services, workspace).length > 0);
  const ran = await runCheck(services, job.check, run, signal).catch(async (error: unknown) => {
    await endWatch(services, workspace, name, environment);
    throw error;
  });
  const result = resultAfter(ran, await endWatch(services, workspace, name, environment));
  if (result.problem || (await headOf(work)) === tip) return result;
  return { ...result, status: "failed", ...withFacts("problem", sentence("moved_branch")) };
}

/** Refuses what must not land. Returns whether the branch's commits can, or only its files. */
async function mayKeepCommits(work: Work, base: string, tip: string): Promise<boolean> {
  const { services, job, checkout } = work;
  const workspace = workspaceOf(work);
  await refuseStrandedPointers(checkout, base, tip, workspace.recipe.source);
  if (job.squashes) return false;
  if ((await foreignCommits(checkout.git, lineageOf(services, workspace), tip, [base])).length > 0) return false;
  await refuseCopies(services, workspace, checkout.git, tip, [base], sentence("land_squashed"));
  return true;
}

async function verifyStep(work: Work, { base, tip }: StepOf<"verify">): Promise<Step> {
  const { job, checkout } = work;
  const keepsCommits = await mayKeepCommits(work, base, tip);
  const verification = await verifyCommit(work, tip);
  if (verification?.problem) {
    const cause = sentence("fails_when_merged", {
      target: job.target,
      command: verification.command,
      how: saidIn(verification, "problem"),
    });
    const advice = job.taskId
      ? sentence("have_it_repaired", { taskId: job.taskId })
      : sentence("repair_it", { folder: job.worktree.path });
    return ending({ status: "verify_failed", verification, ...withFacts("message", joinSentences(cause, advice)) });
  }
  if (keepsCommits) return { kind: "move", base, tip, commit: tip, verification };
  const isEmpty = (await checkout.git.treeOf(tip)) === (await checkout.git.treeOf(base));
  if (!job.squashes) job.warning = joinSentences(job.warning, sentence("squashed_for_foreign", { target: job.target }));
  const commit = isEmpty ? base : await squash(checkout, tip, base, job.name);
  return { kind: "move", base, tip, commit, verification };
}

async function moveStep(work: Work, step: StepOf<"move">): Promise<Step> {
  const { job, checkout } = work;
  const { base, tip, commit, verification } = step;
  const move = { branch: job.target, from: base, to: commit, mayHaveBegun: step === work.resumed };
  const [folder, changes] = await Promise.all([
    holderOf(checkout.git, job.target),
    changesBetween(checkout, base, commit),
  ]);
  const holder = folder && existsSync(join(folder, ".git")) ? { ...checkout, git: checkout.git.in(folder) } : null;
  if (await sparing(work, holder ?? checkout, holder ? changes : [], () => moveForward(checkout, move))) {
    const behind = holder ? await followMove(holder.git, changes, checkout.git.folder) : [];
    job.warning = joinSentences(
      job.warning,
      ...behind,
      job.completes ? undefined : job.strays && sentence("not_landed", { unlanded: job.strays }),
    );
    const evidence = verification ? "" : sentence("had_no_verification");
    const message = joinSentences(sentence("landed", { target: job.target, commit: commit.slice(0, 12) }), evidence);
    return ending({
      status: "landed",
      commit,
      tip,
      tree: verification?.tree ?? (await checkout.git.treeOf(tip)),
      verification,
      isVerified: Boolean(verification),
      hasMovedTarget: commit !== base || undefined,
      ...withFacts("message", message),
    });
  }
  if (job.repeats === MOST_REPEATS) return ending(blocked(sentence("target_kept_moving", { target: job.target })));
  job.repeats += 1;
  return mergeAgain(work);
}

type GitStep = Exclude<Step, { kind: "wait" | "end" }>;
/** A completed task has no worktree any more, and may have landed before. */
async function withoutWorktree(context: StepContext): Promise<LandingResult> {
  const { services, job } = context;
  const { worktree, environment, taskId, kind } = job;
  const judge = (scratch: Checkout, sides: Sides): Promise<LandingResult | undefined> =>
    withNothingToLand(context, scratch, sides);
  const outcome = kind === "land" && (await withWorkChange(services, workspaceOf(context), environment, judge));
  const advice = taskId ? sentence("resume_first", { taskId }) : sentence("merge_by_hand", { branch: worktree.branch });
  return outcome || blocked(sentence("worktree_gone", { worktree: worktree.path, cause: advice }));
}

async function openWorktree({ job, folder }: StepContext): Promise<Checkout> {
  const checkout = await openCheckout(new Git(job.worktree.path, job.environment));
  return { ...checkout, usersGit: checkout.usersGit.with({ [MARK_VARIABLE]: markOf(folder) }) };
}

async function perform(work: Work, step: GitStep): Promise<Step> {
  // The target may have moved already, and a worktree must be put back, so a cancel does not stop those two steps.
  if (step.kind !== "putBack" && step.kind !== "move") work.signal.throwIfAborted();
  switch (step.kind) {
    case "commit":
      return commitStep(work);
    case "merge":
      return mergeStep(work, step);
    case "resolve":
      return resolveStep(work, step);
    case "putBack":
      await undoMerge(work, step.before);
      return ending(step.outcome);
    case "verify":
      return verifyStep(work, step);
    case "move":
      return moveStep(work, step);
    default:
      return unhandled(step);
  }
}

function afterFailure({ job, signal }: StepContext, step: GitStep, error: unknown): Step {
  const cause = saidOf(signal.aborted && step.kind !== "putBack" ? signal.reason : error);
  const status = error instanceof CockpitError && error.code === "unresolved_conflicts" ? "conflicts" : "blocked";
  const outcome: LandingResult = {
    status,
    ...withFacts("message", joinLines(cause, sentence("target_untouched", { target: job.target }))),
  };
  if (step.kind === "merge") return { kind: "putBack", before: step.before, outcome };
  if (step.kind !== "putBack")
    return ending({ ...outcome, verification: step.kind === "move" ? step.verification : undefined });
  return ending(blocked(sentence("merge_still_open", { folder: job.worktree.path, cause })));
}

/** It throws only when the store cannot be used. */
export async function takeStep(context: StepContext, step: GitStep): Promise<Step> {
  try {
    if (!isFolder(context.job.worktree.path)) return ending(await withoutWorktree(context));
    context.checkout ??= await openWorktree(context);
    return await perform({ ...context, checkout: context.checkout }, step);
  } catch (error) {
    if (error instanceof CockpitError && error.code === "storage_error") throw error;
    return afterFailure(context, step, error);
  }
}
