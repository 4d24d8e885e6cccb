// Writes what an agent does into the conversation, and keeps the task's `activity` in step with it.

import { statusOf } from "../../contract/conversation.ts";
import type { TypedData } from "../../contract/items.ts";
import { sentence } from "../../contract/sentences/index.ts";
import type { Activity } from "../../contract/views.ts";
import type { ConversationEvent } from "../../core/task/agent-events.ts";
import type { ItemChange } from "../../core/task/items.ts";
import type { Task } from "../../core/task/task.ts";
import { unhandled } from "../../helpers/errors.ts";
import { firstCharacters } from "../../helpers/text.ts";
import { type ItemRef, idOf } from "../../store/conversation.ts";
import type { Transaction } from "../context.ts";
import type { AgentRun } from "../records.ts";

type Doing = Omit<Activity, "since">;

/** What is being read: a process, or a session that is imported. */
export type Source = Pick<AgentRun, "id" | "taskId" | "cutKey" | "storedAhead">;

const THINKING: Doing = { kind: "thinking", detail: null };
const DETAIL_CHARACTERS = 200;

/** An agent's own ids start over with each process, so they are scoped to the run. */
export const scoped = (source: Source, id: string): string => `${source.id}.${id}`;

export const storedAheadOf = ({ storedAhead }: Source, item: ItemRef): number =>
  storedAhead && idOf(storedAhead) === idOf(item) ? storedAhead.length : 0;

function workOn(item: TypedData | undefined): Doing {
  if (!item || statusOf(item) !== "running") return THINKING;
  if (item.kind === "command") return { kind: "command", detail: item.data.command };
  if (item.kind === "edit") return { kind: "edit", detail: item.data.paths.join(", ") };
  if (item.kind === "subagent") return { kind: "subagent", detail: item.data.job };
  return { kind: "tool", detail: item.kind === "tool" ? item.data.name : null };
}

function recordItem({ conversation }: Transaction, source: Source, task: Task, change: ItemChange): Doing | undefined {
  const { key, kind, parentKey } = change;
  const isModelsOwn = kind !== "reasoning" && parentKey === undefined;
  const stored = storedAheadOf(source, { turn: task.turnCount, key: scoped(source, key) });
  if (stored > 0) delete source.storedAhead;
  const item = conversation.record(task, {
    ...change,
    text: change.text?.slice(stored),
    key: scoped(source, key),
    parentKey: parentKey && scoped(source, parentKey),
    replacesKey: isModelsOwn ? source.cutKey : undefined,
  });
  if (isModelsOwn) delete source.cutKey;
  if (parentKey !== undefined) return undefined;
  return kind === "message" || kind === "plan" ? { kind: "writing", detail: null } : workOn(item);
}

/** Returns what the agent is doing now, if the event says. */
function write(transaction: Transaction, source: Source, task: Task, event: ConversationEvent): Doing | undefined {
  const { conversation, context } = transaction;
  switch (event.kind) {
    case "item":
      return recordItem(transaction, source, task, event.item);
    case "notice":
      conversation.note(task, event.topic, event.text, event.cause);
      return event.topic === "compaction" ? THINKING : undefined;
    case "output":
      conversation.addOutput(task, scoped(source, event.key), event.text);
      return undefined;
    case "result": {
      const isCancelling = task.phase.kind === "inTurn" && task.phase.cancelledAt !== null;
      const status = isCancelling && event.status === "failed" ? "cancelled" : event.status;
      conversation.finish(task, scoped(source, event.key), { ...event, status });
      const running = context.records.conversation.items.running(task.id);
      return workOn(running.findLast(({ turn, parentId }) => turn === task.turnCount && parentId === null));
    }
    case "todos":
      conversation.changeTodos(task, event.changes, event.isWholeList);
      return THINKING;
    case "retrying":
      if (event.cutKey) source.cutKey = scoped(source, event.cutKey);
      conversation.note(task, "retry", sentence("model_request_retried", { cause: event.reason }), event.reason);
      return { kind: "retrying", detail: event.reason };
    case "compacting":
      return { kind: "compacting", detail: null };
    default:
      return unhandled(event);
  }
}

export function recordEvent(transaction: Transaction, source: Source, event: ConversationEvent): void {
  const task = transaction.task(source.taskId);

  const doing = write(transaction, source, task, event);
  const detail = doing?.detail ? firstCharacters(doing.detail, DETAIL_CHARACTERS) : null;
  transaction.noteActivity(task.id, doing && { kind: doing.kind, detail });
}
