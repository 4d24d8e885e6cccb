// Taking a task's checkpoints.
import { sentence } from "../contract/sentences/index.ts";
import type { Moment } from "../core/task/rule.ts";
import type { Task, TaskId } from "../core/task/task.ts";
import { ownCommits } from "../git/branches.ts";
import type { Checkpoint } from "../git/checkpoint-folder.ts";
import type { FileState, Files } from "../git/files.ts";
import { Git } from "../git/git.ts";
import { type Checkout, openCheckout } from "../git/plumbing/checkout.ts";
import type { RawPath } from "../git/plumbing/paths.ts";
import type { Environment } from "../helpers/environment.ts";
import { messageOf } from "../helpers/errors.ts";
import { startKeeperEarly } from "../processes/keeper-process.ts";
import { guardedFor } from "../processes/sandbox/guard.ts";
import { checkpointFolderOf, lastCheckpointOf, topFolderOf } from "../tasks/checkpoints/place.ts";
import { recordCheckpoint } from "../tasks/checkpoints/record.ts";
import type { Attempt } from "../tasks/checkpoints/store.ts";
import { transact } from "../tasks/commit/transaction.ts";
import type { Context } from "../tasks/context.ts";
import type { CheckpointEffect } from "../tasks/records.ts";

/** Notes the branch that the task's worktree is really on, and the commits that are its own. */
export async function followBranch(
  context: Context,
  { id, workplace }: Task,
  git: Git,
  { head, branch }: Pick<FileState, "head" | "branch">,
): Promise<void> {
  if (workplace.kind !== "worktree") return;
  const { history } = context.records;
  const commits = head && !history.ownCommits(id).includes(head) ? await ownCommits(git, workplace.worktree, head) : [];
  if (commits.length === 0 && (branch ?? workplace.worktree.branch) === workplace.worktree.branch) return;
  transact(context, (transaction) => {
    history.addOwnCommits(id, commits);
    const present = transaction.peek(id)?.workplace;
    if (!branch || present?.kind !== "worktree" || present.worktree.branch === branch) return;
    transaction.update(id, { workplace: { ...present, worktree: { ...present.worktree, branch } } });
  });
}

/** Stores the files. The caller records the checkpoint. */
export async function takeCheckpoint(
  context: Context,
  task: Task,
  checkout: Checkout,
  alsoPaths: RawPath[] = [],
): Promise<[Checkpoint, Files]> {
  const previous = lastCheckpointOf(context, task.id);
  const reading = { home: context.paths.root, alsoPaths };
  const [checkpoint, files] = await checkpointFolderOf(context, task.id).take(checkout, previous, reading);
  await followBranch(context, task, checkout.git, files);
  return [checkpoint, files];
}

/** It never fails, and never takes longer than its limit. */
export async function attemptCheckpoint(context: Context, task: Task, environment: Environment): Promise<Attempt> {
  const top = topFolderOf(task);
  if (!top) return null;
  const seconds = context.settings.getOrDefault("timeouts.checkpointSeconds");
  const signal = AbortSignal.timeout(Math.ceil(seconds * 1000));
  try {
    const checkout = await openCheckout(new Git(top, guardedFor(task, environment)).until(signal));
    return (await takeCheckpoint(context, task, checkout))[0];
  } catch (error) {
    const problem = signal.aborted ? sentence("checkpoint_too_slow", { seconds }) : messageOf(error);
    context.log.info(`Task ${task.id} goes on without a checkpoint. ${problem}`);
    return { problem };
  }
}

/** After a crash the effect comes again, and must not replace its checkpoint with one of later files. */
function isTaken({ records }: Context, { id, phase }: Task, moment: Moment): boolean {
  if (moment.stage === "before") return phase.kind !== "opening";
  return moment.stage === "after" && records.history.turn(id, moment.turn)?.after !== undefined;
}

export async function performCheckpoint(context: Context, taskId: TaskId, effect: CheckpointEffect): Promise<void> {
  const { tasks } = context.records;
  const task = tasks.get(taskId);
  if (!task || isTaken(context, task, effect.moment)) return;
  // The task's program is launched right after this checkpoint.
  if (effect.moment.stage === "start") startKeeperEarly();
  const attempt = await attemptCheckpoint(context, task, tasks.inputs(taskId).environment ?? effect.gitEnvironment);
  transact(context, (transaction) => recordCheckpoint(transaction, taskId, effect.moment, attempt));
}
