// What a change of phase adds to the conversation, so that it shows how each request and each turn ended.

import type { ItemData } from "../../contract/items.ts";
import { sentence } from "../../contract/sentences/index.ts";
import type { TurnRequest } from "../../contract/views.ts";
import { type Change, note, record } from "./rule.ts";
import { type Ending, type InTurn, isShell, type Message, type Phase, promptIdOf, requestsOf } from "./task.ts";

export function recordRequest(
  change: Change,
  request: TurnRequest,
  decision: Partial<ItemData["request"]> = {},
  text = "",
): void {
  record(change, { kind: "request", key: `request.${request.requestId}`, text, data: { ...request, ...decision } });
}

function recordRequests(change: Change, before: TurnRequest[], after: TurnRequest[], decidedId?: string): void {
  const lacks = (requests: TurnRequest[], { requestId }: TurnRequest): boolean =>
    requests.every((other) => other.requestId !== requestId);
  for (const request of before.filter((one) => lacks(after, one) && one.requestId !== decidedId)) {
    recordRequest(change, request, { outcome: "withdrawn" }, `Withdrawn: ${request.detail}`);
  }
  for (const request of after.filter((one) => lacks(before, one))) recordRequest(change, request);
}

const recordReceipt = (change: Change, message: Message, received: boolean): void =>
  record(change, { kind: "message", key: promptIdOf(message), role: "user", data: { received } });

/** Without an id, every message counts as read, as it must have been when its turn ends well. */
export function markRead(change: Change, promptId?: string): void {
  const { phase } = change.task;
  if (phase.kind !== "inTurn" || !phase.unread) return;
  const read = phase.unread.filter(({ message }) => promptId === undefined || promptIdOf(message) === promptId);
  phase.unread = phase.unread.filter((entry) => !read.includes(entry));
  for (const { message } of read) recordReceipt(change, message, true);
}

/** A steer that the agent never read goes back to the head of the queue, and is no part of this turn's report. */
function returnUnread(change: Change, { unread = [], turn }: InTurn): void {
  for (const { message } of unread) recordReceipt(change, message, false);
  const steers = unread.filter(({ isSteer }) => isSteer).map(({ message }) => message);
  turn.messageIds = turn.messageIds.filter((id) => steers.every((steer) => steer.id !== id));
  change.task.queue.unshift(...steers.map((steer) => ({ ...steer, returns: (steer.returns ?? 0) + 1 })));
}

/** Returns whether the turn was cut short. */
function noteEnding(change: Change, stop: Phase, { cancelled, incomplete, message = "" }: Ending): boolean {
  if (stop.kind === "failed") note(change, "failed", sentence("turn_failed", { cause: stop.message }), stop.message);
  else if (stop.kind === "limited") note(change, "limit", sentence("turn_limited", { cause: message }), message);
  else if (cancelled || stop.kind === "completed") note(change, "cancelled", sentence("turn_cancelled"));
  else {
    if (incomplete) note(change, "incomplete", sentence("turn_incomplete", { cause: incomplete }), incomplete);
    return false;
  }
  return true;
}

/** `decidedId` is a request that leaves because it was decided, which is recorded already. */
export function recordPhaseChange(change: Change, next: Phase, ending: Ending, decidedId?: string): void {
  const { task } = change;
  const { phase } = task;
  recordRequests(change, requestsOf(phase), requestsOf(next), decidedId);
  if (phase.kind !== "inTurn" || next.kind === "inTurn" || isShell(task)) return;
  returnUnread(change, phase);
  const wasCutShort = noteEnding(change, next.kind === "closing" ? next.next : next, ending);
  if (wasCutShort) change.effects.push({ kind: "stopItems", turn: task.turnCount });
}
