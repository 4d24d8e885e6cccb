// Records turns and their checkpoints, inside the open transaction.

import type { Usage } from "../../contract/views.ts";
import { addUsage } from "../../core/task/observe.ts";
import type { Moment } from "../../core/task/rule.ts";
import type { Task, TaskId } from "../../core/task/task.ts";
import { passCheckpoint } from "../../core/task/turns.ts";
import { gitEnvironmentOf } from "../../processes/sandbox/confinement.ts";
import { saveLatest, topFolderOf } from "../../workspaces/checkpoints.ts";
import type { Attempt } from "../../workspaces/store.ts";
import type { Transaction } from "../context.ts";
import { addTaskJob } from "../records.ts";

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
