// Takes and records the checkpoints around a task's turns.

import type { Usage } from "../../contract/views.ts";
import { addUsage } from "../../core/task/observe.ts";
import type { Moment } from "../../core/task/rule.ts";
import type { Task, TaskId } from "../../core/task/task.ts";
import { passCheckpoint } from "../../core/task/turns.ts";
import { startKeeperEarly } from "../../processes/keeper-process.ts";
import { gitEnvironmentOf } from "../../processes/sandbox/guard.ts";
import { attemptCheckpoint, saveLatest, topFolderOf } from "../../workspaces/checkpoints.ts";
import type { Attempt } from "../../workspaces/store.ts";
import { transact } from "../commit/transaction.ts";
import type { Context, Transaction } from "../context.ts";
import { addTaskJob, type CheckpointJob } from "../records.ts";

/** A turn that Cockpit began has just had its checkpoint. Any other counts from the one before it. */
export function recordOpening({ context }: Transaction, taskId: TaskId, turn: number, messageId: string | null): void {
  const { history, workspaces } = context.records;
  history.updateTurn(taskId, turn, { messageId, before: workspaces.checkpoint(taskId, "latest") });
}

export function recordUsage(transaction: Transaction, taskId: TaskId, more: Usage): void {
  const { history } = transaction.context.records;
  const turn = transaction.task(taskId).turnCount;
  history.updateTurn(taskId, turn, { usage: addUsage(history.turn(taskId, turn)?.usage ?? null, more) });
}

export function recordCheckpoint(transaction: Transaction, taskId: TaskId, moment: Moment, attempt: Attempt): void {
  const { history, workspaces } = transaction.context.records;
  if (!transaction.peek(taskId)) return;
  saveLatest(transaction.context, taskId, attempt);
  if (moment.stage === "start") {
    history.updateTurn(taskId, 0, { after: attempt });
    workspaces.saveCheckpoint(taskId, "baseline", attempt);
  }
  if (moment.stage === "after") {
    history.updateTurn(taskId, moment.turn, { after: attempt });
    // The agent began its next turn by itself, before this checkpoint was taken.
    if (history.turn(taskId, moment.turn + 1)) history.updateTurn(taskId, moment.turn + 1, { before: attempt });
  }
  transaction.apply(taskId, (change) => passCheckpoint(change, moment));
}

/** Outside a repository there is nothing to wait for, so the turn goes on in this same transaction. */
export function requestCheckpoint(transaction: Transaction, task: Task, moment: Moment): void {
  const { records } = transaction.context;
  if (!topFolderOf(task.workspace)) return recordCheckpoint(transaction, task.id, moment, null);
  const gitEnvironment = gitEnvironmentOf(records.tasks.inputs(task.id).environment ?? {});
  addTaskJob(records, task.id, { kind: "checkpoint", moment, gitEnvironment });
}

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
