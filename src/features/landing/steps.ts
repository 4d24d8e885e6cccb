// Takes a landing or an update from one step to the next.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { CockpitError } from "../../contract/errors.ts";
import { joinLines, joinSentences, saidIn, saidOf, sentence, withFacts } from "../../contract/sentences/index.ts";
import type { Verification } from "../../contract/views.ts";
import { foreignCommits, holderOf } from "../../git/branches.ts";
import { isFolder } from "../../git/folders.ts";
import { Git } from "../../git/git.ts";
import { type Checkout, openCheckout } from "../../git/plumbing/checkout.ts";
import { withScratchObjects } from "../../git/plumbing/objects.ts";
import { changesBetween } from "../../git/plumbing/trees.ts";
import { followMove, moveForward, squash } from "../../git/target.ts";
import { MARK_VARIABLE } from "../../helpers/environment.ts";
import { unhandled } from "../../helpers/errors.ts";
import { markOf } from "../../keeper/process-tree.ts";
import { othersAtWork } from "../../tasks/index.ts";
import { type Sides, storedSides, withWorkChange } from "../../workspaces/change.ts";
import { checkpointFolderOf } from "../../workspaces/checkpoints.ts";
import { resultAfter, runCheck, standingPass } from "../../workspaces/checks.ts";
import { holdByproducts, refuseCopies, refuseStrandedPointers } from "../../workspaces/commit.ts";
import { lineageOf } from "../../workspaces/lineage.ts";
import { allOf, workStandingOf } from "../../workspaces/standing.ts";
import { beginWatch, endWatch } from "../../workspaces/watch.ts";
import { mergeStep, resolveStep, undoMerge } from "./merging.ts";
import { blocked, ending, type LandingResult, type Step } from "./store.ts";
import { commitAll, headOf, type StepContext, type StepOf, sparing, tipOf, type Work, workspaceOf } from "./work.ts";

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
  await refuseCopies(services, [workspace.id], checkout.git, tip, [base], sentence("land_squashed"));
  return !(await holdByproducts(services, workspace.id, checkout, base, tip));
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
  if (!job.squashes) job.warning = joinSentences(job.warning, sentence("squashed_for_foreign"));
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
