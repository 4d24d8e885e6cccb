// Messages from outside: follow-ups, keystrokes and notices.
import { CockpitError } from "../contract/errors.ts";
import { limits } from "../contract/limits.ts";
import type { Report } from "../contract/views.ts";
import { refuseUnreachable } from "./refusals.ts";
import type { Change } from "./rule.ts";
import { isReady, isTerminal, type Message, requestsOf, type Task } from "./task.ts";
import { advanceQueue, beginTurn, concludeTurn, joinTurn } from "./turns.ts";

export interface Sent {
  queued: boolean;
  warning?: string;
}

function blockedWarning(task: Task): string | undefined {
  const requests = requestsOf(task.phase);
  if (requests.length === 0) return undefined;
  const advice = requests.some(({ kind }) => kind === "approval")
    ? `an approval. Run \`cockpit task approve ${task.id}\` or \`cockpit task deny ${task.id}\``
    : `an answer. Run \`cockpit task answer ${task.id} --text …\``;
  return `The message is queued, and the task still waits for ${advice}.`;
}

export function send(change: Change, message: Message, steer = false): Sent {
  const { task } = change;
  // A terminal has no queue to wait in.
  if (isTerminal(task)) concludeTurn(change);
  refuseUnreachable(task);
  if (task.queue.length >= limits.queuedMessages) {
    throw new CockpitError(
      "input_too_large",
      `The queue is at its limit of ${limits.queuedMessages} messages. Wait, or run \`cockpit task queue ${task.id} --clear\`.`,
    );
  }
  task.queueHeld = false;
  if ((steer || isTerminal(task)) && joinTurn(change, message)) return { queued: false };
  const isNextInLine = task.phase.kind === "starting" && task.phase.opening.length === 0 && task.queue.length === 0;
  // A terminal that waits is typed into at once, even if its instruction still waits behind a dialog.
  if (isTerminal(task) ? isReady(task) : isNextInLine) {
    beginTurn(change, [message]);
    return { queued: false };
  }
  task.queue.push(message);
  advanceQueue(change);
  const warning = blockedWarning(task);
  if (warning) change.effects.push({ kind: "settle", messageIds: [message.id], outcome: task.latestReportSeq });
  return { queued: task.queue.includes(message), warning };
}

export function clearQueue({ task, effects }: Change): number {
  const messageIds = task.queue.splice(0).map(({ id }) => id);
  effects.push({ kind: "settle", messageIds, outcome: "dropped" });
  return messageIds.length;
}

export const takesNotices = (task: Task): boolean => !isTerminal(task) && task.phase.kind !== "completed";

export function receiveNotice(change: Change, notice: Message): void {
  change.task.queue.push(notice);
  advanceQueue(change);
}

export const isStaleNotice = ({ about }: Message, received: Report): boolean =>
  about?.taskId === received.taskId && about.seq <= received.seq;

export function dropStaleNotices({ task }: Change, received: Report): void {
  task.queue = task.queue.filter((message) => !isStaleNotice(message, received));
}
