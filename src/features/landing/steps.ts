// Takes a job from one step to the next.

import { CockpitError } from "../../contract/errors.ts";
import { sentence } from "../../contract/sentences/index.ts";
import { isFolder } from "../../git/folders.ts";
import { Git } from "../../git/git.ts";
import { type Checkout, openCheckout } from "../../git/plumbing/checkout.ts";
import { MARK_VARIABLE } from "../../helpers/environment.ts";
import { messageOf } from "../../helpers/errors.ts";
import { unhandled } from "../../helpers/unhandled.ts";
import { markOf } from "../../keeper/process-tree.ts";
import { moveStep, verifyStep } from "./landing.ts";
import type { LandingResult, Step } from "./store.ts";
import { commitStep, landedAlready, mergeStep, resolveStep, undoMerge } from "./updating.ts";
import { blocked, ending, type Work, workspaceOf } from "./work.ts";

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
  const cause = messageOf(signal.aborted && step.kind !== "putBack" ? signal.reason : error);
  const status = error instanceof CockpitError && error.code === "unresolved_conflicts" ? "conflicts" : "blocked";
  const outcome: LandingResult = {
    status,
    message: `${cause}\n${sentence("target_untouched", { target: job.target })}`,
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
