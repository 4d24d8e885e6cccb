// Takes a landing or an update from one step to the next.

import { randomUUID } from "node:crypto";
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
import { checkoutLock, commitFiles } from "../../git/commit.ts";
import { readFiles } from "../../git/files.ts";
import { isFolder } from "../../git/folders.ts";
import { Git, withRetries } from "../../git/git.ts";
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
import { moveForward, squash } from "../../git/target.ts";
import { MARK_VARIABLE } from "../../helpers/environment.ts";
import { unhandled } from "../../helpers/errors.ts";
import { markOf } from "../../keeper/process-tree.ts";
import { type Services, transact } from "../../tasks/index.ts";
import {
  checkpointFolderOf,
  followBranch,
  hasUncommittedCheckpoint,
  takeCheckpoint,
} from "../../workspaces/checkpoints.ts";
import { runCheck } from "../../workspaces/checks.ts";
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

/** Undefined for a Fleet run that never made its worktree. */
function workspaceOf({ services, job }: Pick<Work, "services" | "job">): WorktreeWorkspace | undefined {
  const workspace = services.records.workspaces.get(job.workspaceId);
  return workspace?.kind === "worktree" ? workspace : undefined;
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
async function landedAlready(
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

const mergeAgain = async (work: Work): Promise<Step> => ({
  kind: "merge",
  base: await tipOf(work.checkout.git, work.job.target),
  before: await headOf(work),
});

async function commitStep(work: Work): Promise<Step> {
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

async function undoMerge(work: Work, before: string): Promise<void> {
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

async function mergeStep(work: Work, step: StepOf<"merge">): Promise<Step> {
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

async function resolveStep(work: Work, step: StepOf<"resolve">): Promise<Step> {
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

const MOST_REPEATS = 3;

/** What passed must be what lands, so the command may change no tracked file. */
async function verifyCommit(work: Work, tip: string): Promise<Verification | undefined> {
  const { services, job, checkout, signal } = work;
  if (!job.check) return undefined;
  const run = { folder: join(work.folder, String(job.repeats)), tree: await checkout.git.treeOf(tip) };
  const result = await runCheck(services, job.check, { ...run, environment: job.environment }, signal);
  if (result.status === "failed") return result;
  const changed = splitAtNul(await checkout.git.raw(["diff", "--name-only", "--no-renames", "-z", tip, "--"]));
  const failed = (problem: Said): Verification => ({ ...result, status: "failed", ...withFacts("problem", problem) });
  if (changed.length > 0) return failed(sentence("changed_tracked_files", { files: listed(changed) }));
  return (await headOf(work)) === tip ? result : failed(sentence("moved_branch"));
}

async function verifyStep(work: Work, { base, tip }: StepOf<"verify">): Promise<Step> {
  const { job, checkout } = work;
  const verification = await verifyCommit(work, tip);
  if (verification?.status === "failed") {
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
  if (!job.squashes) return { kind: "move", base, tip, commit: tip, verification };
  const isEmpty = (await checkout.git.treeOf(tip)) === (await checkout.git.treeOf(base));
  const commit = isEmpty ? base : await squash(checkout, tip, base, job.name);
  return { kind: "move", base, tip, commit, verification };
}

async function moveStep(work: Work, step: StepOf<"move">): Promise<Step> {
  const { job, checkout } = work;
  const { base, tip, commit, verification } = step;
  if (
    await moveForward(checkout, { branch: job.target, from: base, to: commit, mayHaveBegun: step === work.resumed })
  ) {
    const evidence = verification ? "" : sentence("had_no_verification");
    const message = joinSentences(sentence("landed", { target: job.target, commit: commit.slice(0, 12) }), evidence);
    return ending({
      status: "landed",
      commit,
      tip,
      tree: verification?.tree ?? (await checkout.git.treeOf(tip)),
      verification,
      isVerified: Boolean(verification),
      hasMovedTarget: true,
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
  const { worktree, environment, taskId, kind, workspaceId } = context.job;
  const git = new Git(worktree.repository, environment).withoutHooks();
  const own = workspaceOf(context);
  const tip = (await git.commitOf(`refs/heads/${worktree.branch}`)) ?? own?.landed?.tip;
  const isCommitted =
    tip && !own?.rescueRef && !(await hasUncommittedCheckpoint(context.services, workspaceId, git, tip));
  const outcome = kind === "land" && isCommitted && (await landedAlready(context, git, tip));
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
