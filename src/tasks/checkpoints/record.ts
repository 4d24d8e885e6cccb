// Records turns and their checkpoints, inside the open transaction.
import type { Usage } from "../../contract/views.ts";
import { addUsage } from "../../core/task/observe.ts";
import type { Moment } from "../../core/task/rule.ts";
import type { Task, TaskId } from "../../core/task/task.ts";
import { passCheckpoint } from "../../core/task/turns.ts";
import { noticeFiles } from "../../core/task/verification.ts";
import { gitEnvironmentOf } from "../commit/undo-log.ts";
import type { Transaction } from "../context.ts";
import { topFolderOf } from "./place.ts";
import { type Attempt, checkpointIn } from "./store.ts";

/** A turn that Cockpit began has just had its checkpoint. Any other counts from the one before it. */
export function recordOpening({ context }: Transaction, taskId: TaskId, turn: number, messageId: string | null): void {
  const { history } = context.records;
  history.updateTurn(taskId, turn, { messageId, before: history.latest(taskId) });
}

export function recordUsage(transaction: Transaction, taskId: TaskId, more: Usage): void {
  const { history } = transaction.context.records;
  const turn = transaction.task(taskId).turnCount;
  history.updateTurn(taskId, turn, { usage: addUsage(history.turn(taskId, turn)?.usage ?? null, more) });
}

export function recordCheckpoint(transaction: Transaction, taskId: TaskId, moment: Moment, attempt: Attempt): void {
  const { history } = transaction.context.records;
  if (!transaction.peek(taskId)) return;
  history.saveLatest(taskId, attempt);
  if (moment.stage === "start") history.updateTurn(taskId, 0, { after: attempt });
  if (moment.stage === "after") {
    history.updateTurn(taskId, moment.turn, { after: attempt });
    // The agent began its next turn by itself, before this checkpoint was taken.
    if (history.turn(taskId, moment.turn + 1)) history.updateTurn(taskId, moment.turn + 1, { before: attempt });
  }
  const tree = checkpointIn(attempt)?.tree;
  transaction.apply(taskId, (change) => {
    if (tree) noticeFiles(change, tree);
    passCheckpoint(change, moment);
  });
}

/** Outside a repository there is nothing to wait for, so the turn goes on in this same transaction. */
export function requestCheckpoint(transaction: Transaction, task: Task, moment: Moment): void {
  const { effects, tasks } = transaction.context.records;
  if (!topFolderOf(task)) return recordCheckpoint(transaction, task.id, moment, null);
  const gitEnvironment = gitEnvironmentOf(tasks.inputs(task.id).environment ?? {});
  effects.add(task.id, { kind: "checkpoint", moment, gitEnvironment });
}
