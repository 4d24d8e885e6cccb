// Messages from outside: follow-ups, keystrokes and notices.
import { CockpitError, invalidArgument } from "../contract/errors.ts";
import { limits } from "../contract/limits.ts";
import type { Report } from "../contract/views.ts";
import { budgetAdvice, refuseUnreachable } from "./refusals.ts";
import type { Change } from "./rule.ts";
import { stateOf } from "./snapshot.ts";
import { isReady, isShell, isTerminal, type Message, requestsOf, type Task } from "./task.ts";
import { advanceQueue, beginTurn, concludeTurn, joinTurn } from "./turns.ts";

export interface Sent {
  queued: boolean;
  warning?: string;
}

function blockedWarning(task: Task): string | undefined {
  if (task.showsDialog) {
    return `The message is queued, as the agent shows a dialog. Answer that with one key, or in \`cockpit task attach ${task.id}\`.`;
  }
  if (task.budgetReached) return `The message is queued. ${budgetAdvice(task)}`;
  const requests = requestsOf(task.phase);
  if (requests.length === 0) return undefined;
  const advice = requests.some(({ kind }) => kind === "approval")
    ? `an approval. Run \`cockpit task approve ${task.id}\` or \`cockpit task deny ${task.id}\``
    : `an answer. Run \`cockpit task answer ${task.id} --text …\``;
  return `The message is queued, and the task still waits for ${advice}.`;
}

const takesWords = (task: Task): boolean => isReady(task) && !task.showsDialog && task.queue.length === 0;

/** Nothing but Enter, one character, or arrows, Tab and Esc. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the keys' own codes
export const isKeys = (text: string): boolean => /^([!-~]|(\x1b[[O][A-Z]|[\x00-\x1f]){0,100})$/.test(text);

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
  const isTypedNow = isTerminal(task) && (isShell(task) || message.isKeys || takesWords(task));
  if ((isTerminal(task) ? isTypedNow : steer) && joinTurn(change, message)) return { queued: false };
  const isNextInLine = task.phase.kind === "starting" && task.phase.opening.length === 0 && task.queue.length === 0;
  // Keys are typed at once, even if the instruction still waits behind a dialog.
  if (isTerminal(task) ? isTypedNow && isReady(task) : isNextInLine) {
    beginTurn(change, [message]);
    return { queued: false };
  }
  task.queue.push(message);
  advanceQueue(change);
  const warning = blockedWarning(task);
  // A stop that is not yet reported will settle the message with its own report.
  const isReported = isTerminal(task) ? isReady(task) : stateOf(task.phase).status !== "running";
  if (warning && isReported)
    change.effects.push({ kind: "settle", messageIds: [message.id], outcome: task.latestReportSeq });
  return { queued: task.queue.includes(message), warning };
}

export function clearQueue({ task, effects }: Change): number {
  const messageIds = task.queue.splice(0).map(({ id }) => id);
  effects.push({ kind: "settle", messageIds, outcome: "dropped" });
  return messageIds.length;
}

export function removeFromQueue({ task, effects }: Change, reference: string): number {
  const [messageId, another] = task.queue.map(({ id }) => id).filter((id) => id.startsWith(reference));
  if (another) throw invalidArgument(`Several queued messages begin with ${reference}. Give more of the id.`);
  if (!messageId) {
    throw invalidArgument(
      `Message ${reference} is not in the queue; the agent may have it already. See \`cockpit task queue ${task.id}\`.`,
    );
  }
  task.queue = task.queue.filter(({ id }) => id !== messageId);
  effects.push({ kind: "settle", messageIds: [messageId], outcome: "dropped" });
  return 1;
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
