import type { Sendable } from "../contract/handler.ts";
import type { ConversationItem } from "../contract/items.ts";
import type { Role, SlashCommand } from "../contract/views.ts";
import { isRewound } from "../core/task/bookmark.ts";
import type { TextSpan } from "../core/task/items.ts";
import { iso } from "../core/task/snapshot.ts";
import type { Instant, RunId, Task, TaskId } from "../core/task/task.ts";
import { LazyList, type LazyText, partsOf } from "../helpers/lazy.ts";
import type { Database } from "./database.ts";
import { type ItemRef, ItemStore, idOf } from "./items.ts";
import { textIn } from "./spans.ts";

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

/** Small, as a piece may hold 64 KB. */
const PAGE = 16;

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
