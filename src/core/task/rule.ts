import type { NoticeTopic } from "../../contract/items.ts";
import type { Said } from "../../contract/sentences/said.ts";
import type { Report, Spent } from "../../contract/views.ts";
import type { Evidence } from "../workspace/workspace.ts";
import type { Bookmark } from "./bookmark.ts";
import type { ItemChange, TextSpan } from "./items.ts";
import type { Instant, Limit, Message, RunId, Task, TaskId } from "./task.ts";

export type Response =
  | { kind: "approve"; scope: "once" | "always" }
  /** `feedback` says what to do instead. */
  | { kind: "deny"; feedback?: string }
  /** The choices or free text, by question id. */
  | { kind: "answer"; answers: Record<string, string[]> };

/** What the core can tell an agent, apart from messages. */
export type AgentOrder =
  | { kind: "respond"; requestId: string; response: Response }
  | { kind: "cancel" }
  /** Cockpit's own words, to an agent that has stopped within a turn. */
  | { kind: "proceed"; text: string }
  /** Bring the agent in line with the task's options. */
  | { kind: "configure" }
  /** Any reply shows that the agent still answers. */
  | { kind: "ping" };

/** When a checkpoint is taken. A turn has no number before it opens, so its first message stands for it. */
export type Moment = { stage: "start" } | { stage: "before"; messageId: string } | { stage: "after"; turn: number };

export type Effect =
  | { kind: "checkpoint"; moment: Moment }
  | { kind: "turnOpened"; turn: number; messageId: string | null }
  | { kind: "turnClosed"; bookmark: Bookmark; workedMs: number; endedAt: Instant }
  | { kind: "setUp"; run: RunId; command: string }
  | { kind: "launch"; run: RunId }
  | { kind: "deliver"; run: RunId; messages: Message[]; needsHandover: boolean }
  | { kind: "order"; run: RunId; order: AgentOrder }
  | { kind: "endRun"; run: RunId; sparesLeftovers: boolean }
  | { kind: "verify" | "endVerification"; id: string }
  | { kind: "checked"; evidence: Evidence }
  | { kind: "cancelLanding" }
  | { kind: "report"; report: Report; answerAt?: TextSpan }
  | { kind: "note"; topic: NoticeTopic; text: Said; cause?: Said }
  | { kind: "item"; item: ItemChange }
  /** Ends the items that are still running: those of one turn, or all. */
  | { kind: "stopItems"; turn?: number }
  /** Records the report that answers these messages. Only the first outcome of each message counts. */
  | { kind: "settle"; messageIds: string[]; outcome: number | "dropped" }
  | { kind: "notifyParent"; parentId: TaskId; report: Report }
  | { kind: "quotaSpent"; limit: Limit }
  | { kind: "spend"; amount: Partial<Spent> }
  | { kind: "stalled" }
  | { kind: "seekAccount" }
  | { kind: "forgetConversation" };

/** A rule's own copy of a task, and the effects that it has asked for. */
export interface Change {
  readonly task: Task;
  readonly now: Instant;
  readonly effects: Effect[];
}

export type Rule<Result = void> = (change: Change) => Result;

export interface Decision<Result> {
  task: Task;
  effects: Effect[];
  result: Result;
}

/** Applies a rule to a copy, so that one which refuses, by throwing, has changed nothing. */
export function decide<Result>(task: Task, now: Instant, rule: Rule<Result>): Decision<Result> {
  const { workspace, ...own } = task;
  const change: Change = { task: { ...structuredClone(own), workspace }, now, effects: [] };
  const result = rule(change);
  return { task: change.task, effects: change.effects, result };
}

export function note(change: Change, topic: NoticeTopic, text: Said, cause?: Said): void {
  change.effects.push({ kind: "note", topic, text, cause });
}

export function record(change: Change, item: ItemChange): void {
  change.effects.push({ kind: "item", item });
}

/** Does nothing unless the agent is ready for orders. */
export function order({ task, effects }: Change, agentOrder: AgentOrder): void {
  if (task.process.kind === "live") effects.push({ kind: "order", run: task.process.run, order: agentOrder });
}
