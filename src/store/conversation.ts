import { statusOf } from "../contract/conversation.ts";
import type { Sendable } from "../contract/handler.ts";
import type { ConversationItem, TypedData } from "../contract/items.ts";
import type { Role, SlashCommand } from "../contract/views.ts";
import { isRewound } from "../core/task/bookmark.ts";
import type { TextSpan } from "../core/task/items.ts";
import { iso } from "../core/task/snapshot.ts";
import type { Instant, RunId, Task, TaskId } from "../core/task/task.ts";
import { LazyList, LazyText, partsOf } from "../helpers/lazy.ts";
import type { Database } from "./database.ts";

/** Small, as a piece may hold 64 KB. */
const PAGE = 16;

const IN_SPAN = `SELECT id, text FROM pieces WHERE task_id = ? AND key = ? AND coalesce(item_turn, turn) = ?
  AND id >= ? AND id <= ? ORDER BY id LIMIT ${PAGE}`;

/** The task was cleared or removed after its answer was put together. Asking again gives what holds now. */
export class TextGone extends Error {}

/** Pieces never change, so the text is the same whenever it is read. */
export const textIn = (database: Database, taskId: TaskId, span: TextSpan): LazyText =>
  new LazyText(function* () {
    const { key, turn, firstId, lastId, skipped = 0 } = span;
    for (let nextId = firstId; nextId <= lastId; ) {
      const page = database.all<{ id: number; text: string }>(IN_SPAN, taskId, key, turn, nextId, lastId);
      if (page.length === 0) throw new TextGone(`The conversation of task ${taskId} went while it was being read`);
      for (const { id, text } of page) {
        yield (JSON.parse(text) as string).slice(id === firstId ? skipped : 0);
        nextId = id + 1;
      }
    }
  });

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

/** Text is only ever appended: an item's text is that of all its pieces. */
export interface Piece {
  /** The turn in which it was written, which is not always the one in which its item began. */
  turn: number;
  item: ItemRef;
  role: Role;
  createdAt: Instant;
  text: string;
}

/** Stands for a stored piece, or for what follows its first `skipped` characters. */
export type PieceRef = Omit<Piece, "text"> & { id: number; skipped?: number };

export type LazyItem = Sendable<ConversationItem>;

/** Which items a reader wants, beside those that everyone gets. */
export interface ItemFilter {
  /** Reasoning, and the inner items of sub-agents. */
  allItems?: boolean;
  replaced?: boolean;
}

/** Stands for an item whose conversation was cleared while a reply was still being sent. */
const CLEARED = { kind: "notice", data: { topic: "other", cause: null }, parentId: null, replaces: null } as const;

/** Names each piece `p`, and its item `i`. */
export const PIECES_WITH_ITEMS =
  "pieces p CROSS JOIN items i ON i.task_id = p.task_id AND i.key = p.key AND i.turn = coalesce(p.item_turn, p.turn)";

export const isWanted = ({ allItems, replaced }: ItemFilter): string =>
  [
    allItems ? "TRUE" : "i.kind IS NOT 'reasoning' AND i.parent_id IS NULL",
    replaced ? "TRUE" : "i.is_replaced IS NOT 1",
  ].join(" AND ");

export class ConversationStore {
  readonly items: ItemStore;

  constructor(private readonly database: Database) {
    this.items = new ItemStore(database);
  }

  append(taskId: TaskId, { turn, item, role, createdAt, text }: Piece, isFirst: boolean): void {
    const sql = "INSERT INTO pieces VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)";
    let itemTurn = isFirst ? null : item.turn;
    for (const part of partsOf(text)) {
      this.database.run(sql, taskId, turn, item.key, role, createdAt, JSON.stringify(part), itemTurn);
      itemTurn = item.turn;
    }
  }

  /** Joins pieces, oldest first, into items. Each one's text and latest data are read when it is reached. */
  itemsOf(task: Task, pieces: PieceRef[]): LazyList<LazyItem> {
    const ends = new Map<string, { first: PieceRef; lastId: number }>();
    for (const piece of pieces) {
      const id = idOf(piece.item);
      ends.set(id, { first: ends.get(id)?.first ?? piece, lastId: piece.id });
    }
    const itemFrom = this.itemFrom.bind(this);
    return new LazyList(function* () {
      for (const { first, lastId } of ends.values()) yield itemFrom(task, first, lastId);
    });
  }

  /** Reads a page at a time, so that a caller who stops early has not paid for the rest. */
  *newestFirst(
    taskId: TaskId,
    firstTurn: number,
    filter: ItemFilter = {},
    beforeId = Number.MAX_SAFE_INTEGER,
  ): Generator<{ piece: PieceRef; text: string }> {
    const clauses = `(p.item_turn IS NULL OR p.text != '""') AND p.id < ? ORDER BY p.id DESC LIMIT ?`;
    for (let before = beforeId; ; ) {
      const page = this.select("p.text", filter, clauses, taskId, before, PAGE);
      for (const { piece, json } of page) {
        if (piece.turn < firstTurn) return;
        before = piece.id;
        if (piece.item.turn >= firstTurn) yield { piece, text: JSON.parse(json) };
      }
      if (page.length < PAGE) return;
    }
  }

  after(taskId: TaskId, pieceId: number, filter: ItemFilter): PieceRef[] {
    return this.select("''", filter, "p.id > ? ORDER BY p.id", taskId, pieceId).map(({ piece }) => piece);
  }

  /** Ids are never used again, so a missing one means that the conversation was cleared. */
  hasPiece(pieceId: number): boolean {
    return this.database.first("SELECT 1 FROM pieces WHERE id = ?", pieceId) !== undefined;
  }

  lastPieceId(taskId: TaskId): number {
    return this.database.column<number | null>("SELECT max(id) FROM pieces WHERE task_id = ?", taskId)[0] ?? 0;
  }

  /** All that an item of the present turn holds so far. */
  spanOf(taskId: TaskId, { turn, key }: ItemRef): TextSpan | undefined {
    // Both searches stay within the turn, and read no text.
    const lastBeforeTurn = "SELECT id FROM pieces WHERE task_id = ?1 AND turn < ?2 ORDER BY id DESC LIMIT 1";
    const ends = this.database.first<{ firstId: number; lastId: number }>(
      `SELECT min(id) AS firstId, max(id) AS lastId FROM pieces WHERE task_id = ?1 AND key = ?3
         AND coalesce(item_turn, turn) = ?2 AND id > coalesce((${lastBeforeTurn}), 0) HAVING count(*) > 0`,
      ...[taskId, turn, key],
    );
    return ends && { turn, key, ...ends };
  }

  textIn(taskId: TaskId, span: TextSpan): LazyText {
    return textIn(this.database, taskId, span);
  }

  /** The start of what the user said first in each turn. */
  promptsByTurn(taskId: TaskId): Map<number, string> {
    const first = "SELECT min(id) FROM pieces WHERE task_id = ? AND role = 'user' GROUP BY turn";
    const sql = `SELECT json_array(turn, substr(text ->> '$', 1, 500)) FROM pieces WHERE id IN (${first})`;
    return new Map(this.database.documents<[number, string]>(sql, taskId));
  }

  copy(fromTaskId: TaskId, toTaskId: TaskId, lastTurn: number): void {
    this.items.copy(fromTaskId, toTaskId, lastTurn);
    this.database.run(
      `INSERT INTO pieces SELECT NULL, ?, turn, key, role, created_at, text, item_turn FROM pieces
       WHERE task_id = ? AND turn <= ? ORDER BY id`,
      ...[toTaskId, fromTaskId, lastTurn],
    );
  }

  forget(taskId: TaskId): void {
    this.items.forget(taskId);
    this.database.run("DELETE FROM pieces WHERE task_id = ?", taskId);
  }

  saveTerminalText(taskId: TaskId, runId: RunId, text: string): void {
    const sql = "REPLACE INTO terminal_texts SELECT ?, id, ? FROM tasks WHERE id = ?";
    this.database.run(sql, runId, JSON.stringify(text), taskId);
  }

  /** The last screens of the task's ended terminals. */
  terminalTexts(taskId: TaskId, exceptRunId: RunId | null): string[] {
    const sql = "SELECT text FROM terminal_texts WHERE task_id = ? AND run_id IS NOT ? ORDER BY rowid";
    return this.database.documents(sql, taskId, exceptRunId);
  }

  saveSlashCommands(taskId: TaskId, commands: SlashCommand[]): void {
    this.database.run("REPLACE INTO slash_commands VALUES (?, ?)", taskId, JSON.stringify(commands));
  }

  /** Undefined until the agent has listed them. */
  slashCommands(taskId: TaskId): SlashCommand[] | undefined {
    return this.database.document("SELECT body FROM slash_commands WHERE task_id = ?", taskId);
  }

  private itemFrom(task: Task, { id, skipped, item, role, createdAt }: PieceRef, lastId: number): LazyItem {
    const { kind, data, parentId, replaces } = this.items.get(task.id, item) ?? CLEARED;
    return {
      id: idOf(item),
      turn: item.turn,
      role,
      kind,
      text: this.textIn(task.id, { ...item, firstId: id, lastId, skipped }),
      data,
      createdAt: iso(createdAt),
      parentId,
      replaces: replaces ?? undefined,
      // Cockpit's own notes, such as that of the rewind itself, stay true.
      rewound: (role !== "system" && isRewound(task, "conversation", item.turn)) || undefined,
    } as LazyItem;
  }

  /** `json` is the value of the expression `column`. */
  private select(
    column: string,
    filter: ItemFilter,
    clauses: string,
    taskId: TaskId,
    ...values: number[]
  ): { piece: PieceRef; json: string }[] {
    const rows = this.database.all<Omit<PieceRef, "item"> & { key: string; itemTurn: number | null; json: string }>(
      `SELECT p.id, p.turn, p.key, p.item_turn AS itemTurn, p.role, p.created_at AS createdAt, ${column} AS json
       FROM ${PIECES_WITH_ITEMS} WHERE p.task_id = ? AND ${isWanted(filter)} AND ${clauses}`,
      ...[taskId, ...values],
    );
    return rows.map(({ key, itemTurn, json, ...row }) => ({
      piece: { ...row, item: { turn: itemTurn ?? row.turn, key } },
      json,
    }));
  }
}
