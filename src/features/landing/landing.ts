// The steps that verify a merged branch, and move the target to it.

import { join } from "node:path";
import { sentence } from "../../contract/sentences/index.ts";
import type { Verification } from "../../contract/views.ts";
import { listed, splitAtNul } from "../../git/plumbing/paths.ts";
import { moveForward, squash } from "../../git/target.ts";
import { runCheck } from "../../workspaces/checks.ts";
import type { Step } from "./store.ts";
import { mergeAgain } from "./updating.ts";
import { blocked, ending, headOf, type StepOf, type Work } from "./work.ts";

const MOST_REPEATS = 3;

/** What passed must be what lands, so the command may change no tracked file. */
async function verifyCommit(work: Work, tip: string): Promise<Verification | undefined> {
  const { services, job, checkout, signal } = work;
  if (!job.check) return undefined;
  const run = { folder: join(work.folder, String(job.repeats)), tree: await checkout.git.treeOf(tip) };
  const result = await runCheck(services, job.check, { ...run, environment: job.environment }, signal);
  if (result.status === "failed") return result;
  const changed = splitAtNul(await checkout.git.raw(["diff", "--name-only", "--no-renames", "-z", tip, "--"]));
  if (changed.length > 0)
    return { ...result, status: "failed", problem: sentence("changed_tracked_files", { files: listed(changed) }) };
  return (await headOf(work)) === tip ? result : { ...result, status: "failed", problem: sentence("moved_branch") };
}

export async function verifyStep(work: Work, { base, tip }: StepOf<"verify">): Promise<Step> {
  const { job, checkout } = work;
  const verification = await verifyCommit(work, tip);
  if (verification?.status === "failed") {
    const cause = sentence("fails_when_merged", {
      target: job.target,
      command: verification.command,
      how: verification.problem,
    });
    const advice = job.taskId
      ? sentence("have_it_repaired", { taskId: job.taskId })
      : sentence("repair_it", { folder: job.worktree.path });
    return ending({ status: "verify_failed", verification, message: `${cause} ${advice}` });
  }
  if (!job.squashes) return { kind: "move", base, tip, commit: tip, verification };
  const isEmpty = (await checkout.git.treeOf(tip)) === (await checkout.git.treeOf(base));
  return {
    kind: "move",
    base,
    tip,
    commit: isEmpty ? base : await squash(checkout, tip, base, job.name),
    verification,
  };
}

export async function moveStep(work: Work, step: StepOf<"move">): Promise<Step> {
  const { job, checkout } = work;
  const { base, tip, commit, verification } = step;
  if (
    await moveForward(checkout, { branch: job.target, from: base, to: commit, mayHaveBegun: step === work.resumed })
  ) {
    const evidence = verification ? "" : ` ${sentence("had_no_verification")}`;
    const message = sentence("landed", { target: job.target, commit: commit.slice(0, 12) }) + evidence;
    return ending({
      status: "landed",
      commit,
      tip,
      tree: verification?.tree ?? (await checkout.git.treeOf(tip)),
      verification,
      isVerified: Boolean(verification),
      hasMovedTarget: true,
      message,
    });
  }
  if (job.repeats === MOST_REPEATS) return ending(blocked(sentence("target_kept_moving", { target: job.target })));
  job.repeats += 1;
  return mergeAgain(work);
}
