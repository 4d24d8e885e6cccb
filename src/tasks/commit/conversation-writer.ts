import { randomUUID } from "node:crypto";
import type { NoticeTopic, Todo, TypedData } from "../../contract/items.ts";
import { type Said, textOf, withFacts } from "../../contract/sentences/said.ts";
import type { Role } from "../../contract/views.ts";
import { isRewound } from "../../core/task/bookmark.ts";
import {
  type ItemChange,
  roleOf,
  type TodoChange,
  type ToolResult,
  withChange,
  withOutput,
  withResult,
  withTodoChanges,
} from "../../core/task/items.ts";
import type { Instant, Task, TaskId } from "../../core/task/task.ts";
import { type ConversationStore, idOf, type Piece, type StoredItem } from "../../store/conversation.ts";

/** The task, and the turn that is being written. */
export type Writing = Pick<Task, "id" | "turnCount">;

const todoMarks: Record<Todo["status"], string> = { pending: "[ ]", in_progress: "[>]", completed: "[x]" };

export function todosOf(store: ConversationStore, task: Task): Todo[] {
  const latest = store.items.latestTodos(task.id);
  return latest && !isRewound(task, "conversation", latest.turn) ? latest.data.steps : [];
}

/** Writes the items of one transaction. It joins their text in memory, as a batch may bring a thousand words. */
export class ConversationWriter {
  private pieces: { taskId: TaskId; piece: Piece; isFirst: boolean }[] = [];
  private pastInstant: Instant | undefined;

  constructor(private readonly store: ConversationStore) {}

  /** Returns the item, unless only its text grew. */
  record(task: Writing, change: ItemChange): StoredItem | undefined {
    const { items } = this.store;
    const { key, kind, text = "", data, parentKey, replacesKey } = change;
    const ref = { turn: task.turnCount, key };
    const open = this.openPiece(task, idOf(ref));
    if (open && !data) {
      open.text += text;
      return undefined;
    }
    const before = items.get(task.id, ref);
    const parent = parentKey === undefined ? undefined : items.latest(task.id, parentKey);
    const replaced = replacesKey === undefined ? undefined : items.get(task.id, { ...ref, key: replacesKey });
    if (replaced) items.markReplaced(task.id, replaced);
    const links = { parentId: parent ? idOf(parent) : null, replaces: replaced ? idOf(replaced) : null };
    const item = { ...ref, ...links, ...before, ...withChange(before, change) };
    if (data || before?.kind !== kind) items.save(task.id, item);
    this.append(task, item, roleOf(change), text, !before);
    return item;
  }

  note(task: Writing, topic: NoticeTopic, said: Said, cause?: Said): void {
    const { text, textFacts } = withFacts("text", said);
    this.record(task, {
      kind: "notice",
      key: randomUUID(),
      text,
      data: { topic, cause: cause && textOf(cause), textFacts },
    });
  }

  addOutput(task: Writing, key: string, text: string): void {
    const item = this.store.items.latest(task.id, key);
    if (item) this.replaceData(task, item, withOutput(item, text));
  }

  finish(task: Writing, key: string, result: ToolResult): void {
    const item = this.store.items.latest(task.id, key);
    if (!item) return;
    // A sub-agent's words are kept out of the text, which readers would take for the task's own.
    const text = result.output && item.kind !== "subagent" ? `\n${result.output}` : "";
    this.replaceData(task, item, withResult(item, result), text);
  }

  stopRunning(task: Writing, turn?: number): void {
    for (const item of this.store.items.running(task.id)) {
      if (turn === undefined || item.turn === turn)
        this.replaceData(task, item, withResult(item, { status: "cancelled" }));
    }
  }

  /** The list is written again in full, and replaces any earlier one of the same turn. */
  changeTodos(task: Task, changes: TodoChange[], isWholeList: boolean): void {
    const steps = withTodoChanges(isWholeList ? [] : todosOf(this.store, task), changes);
    const text = steps.map((step) => `${todoMarks[step.status]} ${step.text}`).join("\n");
    const replacesKey = this.store.items.latestTodos(task.id)?.key;
    this.record(task, { kind: "todos", key: randomUUID(), text, data: { steps }, replacesKey });
  }

  /** For items that came about earlier, outside Cockpit. */
  writingAt(instant: Instant, write: () => void): void {
    this.pastInstant = instant;
    write();
    this.pastInstant = undefined;
  }

  /** Call this before reading the conversation. */
  flush(): void {
    for (const { taskId, piece, isFirst } of this.pieces) this.store.append(taskId, piece, isFirst);
    this.pieces = [];
  }

  private replaceData(task: Writing, item: StoredItem, typed: TypedData, text = ""): void {
    this.store.items.save(task.id, { ...item, ...typed });
    this.append(task, item, "tool", text, false);
  }

  private openPiece({ id, turnCount }: Writing, itemId: string): Piece | undefined {
    const last = this.pieces.at(-1);
    return last?.taskId === id && last.piece.turn === turnCount && idOf(last.piece.item) === itemId
      ? last.piece
      : undefined;
  }

  private append(task: Writing, item: StoredItem, role: Role, text: string, isFirst: boolean): void {
    const createdAt = this.pastInstant ?? Date.now();
    const open = this.openPiece(task, idOf(item));
    if (open) open.text += text;
    else this.pieces.push({ taskId: task.id, piece: { turn: task.turnCount, item, role, text, createdAt }, isFirst });
  }
}
