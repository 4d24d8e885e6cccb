// Keeps a very long answer out of any single transaction, which would hold up every other request while it is written.
import { type AgentEvent, isConversationEvent } from "../../core/task/agent-events.ts";
import type { TextSpan } from "../../core/task/items.ts";
import type { Task } from "../../core/task/task.ts";
import { PART_LENGTH } from "../../helpers/lazy.ts";
import type { Transaction } from "../context.ts";
import type { AgentRun } from "../records.ts";
import { recordEvent, scoped, storedAheadOf } from "./conversation-events.ts";

/** The most that one transaction writes of a text. */
export const SLICE_LENGTH = 8 * PART_LENGTH;

const affectsConversation = (event: AgentEvent): boolean =>
  isConversationEvent(event) || event.kind === "turnStarted" || event.kind === "turnEnded";

/**
 * If the events of a frame that is still to be committed begin with a long text, stores its next slice as though that
 * had been streamed. Returns false once the rest is short enough to go with the frame.
 */
export function storeAhead(transaction: Transaction, run: AgentRun, events: AgentEvent[]): boolean {
  const event = events.find(affectsConversation);
  if (event?.kind !== "item" || event.item.data) return false;
  const { text = "" } = event.item;
  const item = { turn: transaction.task(run.taskId).turnCount, key: scoped(run, event.item.key) };
  const length = storedAheadOf(run, item) + SLICE_LENGTH;
  if (text.length <= length) return false;
  recordEvent(transaction, run, { kind: "item", item: { ...event.item, text: text.slice(0, length) } });
  run.storedAhead = { ...item, length };
  return true;
}

/** Of a long answer, only the beginning and where the whole is, unless the turn's end needs all of it. */
export function answerOf(
  transaction: Transaction,
  task: Task,
  key: string | null,
): { answer: string; answerAt?: TextSpan } {
  const { conversation } = transaction.context.records;
  transaction.conversation.flush();
  const span = key === null ? undefined : conversation.spanOf(task.id, { turn: task.turnCount, key });
  if (!span) return { answer: "" };
  const needsAll = task.assignment.outputSchema !== undefined || task.assignment.planning?.owesPlan;
  let answer = "";
  for (const part of conversation.textIn(task.id, span).parts()) {
    if (answer.length >= PART_LENGTH && !needsAll) return { answer, answerAt: span };
    answer += part;
  }
  return { answer };
}
