// The typed part of conversation items. Their text is in `conversation.ts`.

import { statusOf } from "../contract/item-status.ts";
import type { TypedData } from "../contract/items.ts";
import type { TaskId } from "../core/task/task.ts";
import type { Database } from "./database.ts";

export interface ItemRef {
  turn: number;
  key: string;
}

export type StoredItem = ItemRef & TypedData & { parentId: string | null; replaces: string | null };

export const idOf = ({ turn, key }: ItemRef): string => `${turn}:${key}`;

const SELECT_ITEMS = "SELECT turn, key, kind, parent_id AS parentId, replaces, data FROM items WHERE task_id = ?";

export class ItemStore {
  constructor(private readonly database: Database) {}

  get(taskId: TaskId, { turn, key }: ItemRef): StoredItem | undefined {
    return this.select("AND key = ? AND turn = ?", taskId, key, turn)[0];
  }

  /** Some agents use a key again in a later turn. */
  latest(taskId: TaskId, key: string): StoredItem | undefined {
    return this.select("AND key = ? ORDER BY turn DESC LIMIT 1", taskId, key)[0];
  }

  /** Oldest first. */
  running(taskId: TaskId): StoredItem[] {
    return this.select("AND is_running ORDER BY rowid", taskId);
  }

  latestTodos(taskId: TaskId): Extract<StoredItem, { kind: "todos" }> | undefined {
    const [item] = this.select("AND kind = 'todos' ORDER BY rowid DESC LIMIT 1", taskId);
    return item?.kind === "todos" ? item : undefined;
  }

  save(taskId: TaskId, item: StoredItem): void {
    const { key, turn, kind, parentId, replaces, data } = item;
    this.database.run(
      `INSERT INTO items VALUES (?, ?, ?, ?, ?, ?, 0, ?, ?)
       ON CONFLICT DO UPDATE SET kind = excluded.kind, is_running = excluded.is_running, data = excluded.data`,
      ...[taskId, key, turn, kind, parentId, replaces, Number(statusOf(item) === "running"), JSON.stringify(data)],
    );
  }

  markReplaced(taskId: TaskId, { turn, key }: ItemRef): void {
    this.database.run("UPDATE items SET is_replaced = 1 WHERE task_id = ? AND key = ? AND turn = ?", taskId, key, turn);
  }

  copy(fromTaskId: TaskId, toTaskId: TaskId, lastTurn: number): void {
    this.database.run(
      `INSERT INTO items SELECT ?, key, turn, kind, parent_id, replaces, is_replaced, is_running, data FROM items
       WHERE task_id = ? AND turn <= ? ORDER BY rowid`,
      ...[toTaskId, fromTaskId, lastTurn],
    );
  }

  forget(taskId: TaskId): void {
    this.database.run("DELETE FROM items WHERE task_id = ?", taskId);
  }

  private select(clauses: string, taskId: TaskId, ...values: (string | number)[]): StoredItem[] {
    const rows = this.database.all<{ data: string }>(`${SELECT_ITEMS} ${clauses}`, taskId, ...values);
    return rows.map((row) => ({ ...row, data: JSON.parse(row.data) }) as StoredItem);
  }
}
