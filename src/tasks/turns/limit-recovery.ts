// Taking a turn up again after a usage limit.
import { randomUUID } from "node:crypto";
import type { Change } from "../../core/task/rule.ts";
import type { TaskId } from "../../core/task/task.ts";
import { continueAfterReset, failOver } from "../../core/task/usage-limits.ts";
import { transact } from "../commit/transaction.ts";
import type { Context } from "../context.ts";

/** Sent in place of the original message, which would make the agent redo its work. */
const CONTINUE_MESSAGE = "A usage limit interrupted you, and it no longer applies. Continue from where you stopped.";

function withContinueMessage(
  context: Context,
  taskId: TaskId,
  rule: (change: Change, messageId: string) => void,
): void {
  transact(context, (transaction) => {
    if (!transaction.peek(taskId)) return;
    const id = randomUUID();
    context.records.messages.add(taskId, id, { text: CONTINUE_MESSAGE, media: [] });
    transaction.apply(taskId, (change) => rule(change, id));
  });
}

export const continueAfterLimitReset = (context: Context, taskId: TaskId): void =>
  withContinueMessage(context, taskId, continueAfterReset);

export async function seekAccount(context: Context, taskId: TaskId): Promise<void> {
  const { tasks } = context.records;
  const task = tasks.get(taskId);
  if (task?.phase.kind !== "inTurn" || !task.phase.limit) return;
  const failover = await context.accounts.best(
    task.agent.type,
    tasks.inputs(taskId).environment ?? {},
    task.agent.options.model,
  );
  withContinueMessage(context, taskId, (change, messageId) => failOver(change, failover, messageId));
}
