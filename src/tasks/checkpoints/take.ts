// The job that takes a checkpoint around a turn.
import type { Moment } from "../../core/task/rule.ts";
import type { Task, TaskId } from "../../core/task/task.ts";
import { startKeeperEarly } from "../../processes/keepers.ts";
import { attemptCheckpoint } from "../../workspaces/checkpoints.ts";
import { transact } from "../commit/transaction.ts";
import type { Context } from "../context.ts";
import type { CheckpointJob } from "../records.ts";
import { recordCheckpoint } from "./record.ts";

/** After a crash the effect comes again, and must not replace its checkpoint with one of later files. */
function isTaken({ records }: Context, { id, phase }: Task, moment: Moment): boolean {
  if (moment.stage === "before") return phase.kind !== "opening";
  return moment.stage === "after" && records.history.turn(id, moment.turn)?.after !== undefined;
}

export async function performCheckpoint(context: Context, taskId: TaskId, effect: CheckpointJob): Promise<void> {
  const { tasks } = context.records;
  const task = tasks.get(taskId);
  if (!task || isTaken(context, task, effect.moment)) return;
  // The task's program is launched right after this checkpoint.
  if (effect.moment.stage === "start") startKeeperEarly();
  const attempt = await attemptCheckpoint(
    context,
    task.workspace,
    tasks.inputs(taskId).environment ?? effect.gitEnvironment,
  );
  transact(context, (transaction) => recordCheckpoint(transaction, taskId, effect.moment, attempt));
}
