// What the handlers and the features can ask of a task, inside the open transaction.

import type { Origin } from "../contract/handler.ts";
import { moveUnder } from "../core/task/lifecycle.ts";
import { isKeys, type Sent, send } from "../core/task/queue.ts";
import type { Rule } from "../core/task/rule.ts";
import { isTerminal, type Task, type TaskId } from "../core/task/task.ts";
import type { MessageContent } from "../store/messages.ts";
import { reviewBudgets } from "./bounds/budgets.ts";
import { close } from "./closing.ts";
import type { Transaction } from "./context.ts";
import { notifyParent } from "./turns/parent-notices.ts";

export interface NewMessage extends MessageContent {
  id: string;
  /** Joins the running turn, if there is one. */
  steer?: boolean;
  plan?: boolean;
  outputSchema?: string;
}

export function sendMessage(transaction: Transaction, origin: Origin, taskId: TaskId, message: NewMessage): Sent {
  const { records, causeObservers } = transaction.context;
  const { id, steer, plan } = message;
  records.messages.add(transaction.task(taskId).id, id, message);
  for (const observer of causeObservers) observer(origin, { messageId: id });
  const marks = {
    asksForPlan: plan || undefined,
    outputSchema: message.outputSchema,
    isKeys: (isTerminal(transaction.task(taskId)) && isKeys(message.text)) || undefined,
  };
  return transaction.apply(taskId, (change) => send(change, { id, kind: "prompt", trigger: "user", ...marks }, steer));
}

/** Applies a rule that leads to the task's next report, such as a resume or a compaction. */
export function applyAndRecordCause(transaction: Transaction, origin: Origin, taskId: TaskId, rule: Rule): void {
  const reportSeq = transaction.task(taskId).reports.latestSeq + 1;
  for (const observer of transaction.context.causeObservers) observer(origin, { taskId, reportSeq });
  transaction.apply(taskId, rule);
  // Budgets skip completed tasks, so recompute after a resume.
  reviewBudgets(transaction, [taskId]);
}

export const completeTask = (transaction: Transaction, taskId: TaskId, keepWorktree = false): void =>
  close(transaction, taskId, { isRemoval: false, keepWorktree });

/** Also deletes the task's branch, if Cockpit made it and it is still at `tip`. */
export const completeLandedTask = (transaction: Transaction, taskId: TaskId, tip: string): void =>
  close(transaction, taskId, { isRemoval: false, keepWorktree: false, landedTip: tip });

/** A new parent has not heard of an approval that already waits. */
function adopt(transaction: Transaction, childId: TaskId, parentId: TaskId | null): void {
  transaction.apply(childId, (change) => moveUnder(change, parentId));
  reviewBudgets(transaction, [childId]);
  const child = transaction.task(childId);
  const waiting =
    child.reports.approvalAnnounced && transaction.context.records.reports.get(childId, child.reports.latestSeq);
  if (parentId && waiting) notifyParent(transaction, parentId, child, waiting);
}

/** Children that stay move up to the nearest ancestor that stays. Returns the tasks as they last stood. */
function forget(transaction: Transaction, taskIds: TaskId[]): Task[] {
  const survivor = (id: TaskId | null): TaskId | null =>
    id !== null && taskIds.includes(id) ? survivor(transaction.task(id).parentId) : id;
  for (const id of taskIds) {
    const orphans = transaction.context.records.tasks.childIds(id).filter((childId) => !taskIds.includes(childId));
    for (const childId of orphans) adopt(transaction, childId, survivor(id));
  }
  const removed = taskIds.map((id) => transaction.task(id));
  for (const id of taskIds) transaction.remove(id);
  return removed;
}

/** Returns the tasks as they last stood. */
export function removeTasks(transaction: Transaction, taskIds: TaskId[], keepWorktree = false): Task[] {
  for (const id of taskIds) close(transaction, id, { isRemoval: true, keepWorktree });
  return forget(transaction, taskIds);
}

/** Given a `tip`, this also deletes the task's branch, if Cockpit made it and it is still there. */
export function removeLandedTask(transaction: Transaction, taskId: TaskId, tip: string | undefined): void {
  close(transaction, taskId, { isRemoval: true, keepWorktree: false, landedTip: tip });
  forget(transaction, [taskId]);
}
