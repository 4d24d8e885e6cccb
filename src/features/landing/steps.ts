// Takes a job from one step to the next.

import { join } from "node:path";
import { CockpitError } from "../../contract/errors.ts";
import { sentence } from "../../contract/sentences/index.ts";
import { joinLines, joinSentences, type Said, saidIn, saidOf, withFacts } from "../../contract/sentences/said.ts";
import type { Verification } from "../../contract/views.ts";
import { isFolder } from "../../git/folders.ts";
import { Git } from "../../git/git.ts";
import { type Checkout, listed, openCheckout, splitAtNul } from "../../git/plumbing/checkout.ts";
import { moveForward, squash } from "../../git/target.ts";
import { MARK_VARIABLE } from "../../helpers/environment.ts";
import { unhandled } from "../../helpers/errors.ts";
import { markOf } from "../../keeper/process-tree.ts";
import { runCheck } from "../../workspaces/checks.ts";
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
import { commitStep, landedAlready, mergeAgain, mergeStep, resolveStep, undoMerge } from "./updating.ts";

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

export type GitStep = Exclude<Step, { kind: "wait" | "end" }>;
/** The worktree is opened by the first step that needs it. */
export type StepContext = Omit<Work, "checkout"> & Partial<Work>;

/** A completed task has no worktree any more, and may have landed before. */
async function withoutWorktree(context: StepContext): Promise<LandingResult> {
  const { worktree, environment, taskId, kind } = context.job;
  const git = new Git(worktree.repository, environment).withoutHooks();
  const own = workspaceOf(context);
  const tip = (await git.commitOf(`refs/heads/${worktree.branch}`)) ?? own?.landed?.tip;
  const outcome = kind === "land" && tip && !own?.rescueRef && (await landedAlready(context, git, tip));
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
