import type { ConversationItem } from "../contract/items.ts";
import type { Role, SlashCommand } from "../contract/views.ts";
import { isRewound } from "../core/bookmark.ts";
import { dataOfPlainText } from "../core/items.ts";
import { iso } from "../core/snapshot.ts";
import type { Instant, RunId, Task, TaskId } from "../core/task.ts";
import type { Database } from "./database.ts";
import { type ItemRef, ItemStore, idOf } from "./items.ts";

/** Text is only ever appended: an item's text is that of all its pieces. */
export interface Piece {
  /** The turn in which it was written, which is not always the one in which its item began. */
  turn: number;
  item: ItemRef;
  role: Role;
  createdAt: Instant;
  text: string;
}

export type StoredPiece = Piece & { id: number };

/** Which items a reader wants, beside those that everyone gets. */
export interface ItemFilter {
  /** Reasoning, and the inner items of sub-agents. */
  allItems?: boolean;
  replaced?: boolean;
}

/** Small, as a piece of tool output may be 16 KB. */
const PAGE = 32;

/** Names each piece `p`, and its item `i`. */
export const PIECES_WITH_ITEMS =
  "pieces p LEFT JOIN items i ON i.task_id = p.task_id AND i.key = p.key AND i.turn = coalesce(p.item_turn, p.turn)";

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
    this.database.run(sql, taskId, turn, item.key, role, createdAt, JSON.stringify(text), isFirst ? null : item.turn);
  }

  /** Joins pieces into items, each with its data as it now stands. */
  itemsOf(task: Task, pieces: Piece[]): ConversationItem[] {
    const items = new Map<string, ConversationItem>();
    for (const piece of pieces) {
      const item = items.get(idOf(piece.item)) ?? this.withoutText(task, piece);
      item.text += piece.text;
      items.set(item.id, item);
    }
    return [...items.values()];
  }

  /** Reads a page at a time, so that a caller who stops early has not paid for the rest. */
  *newestFirst(
    taskId: TaskId,
    firstTurn: number,
    filter: ItemFilter = {},
    beforeId = Number.MAX_SAFE_INTEGER,
  ): Generator<StoredPiece> {
    const clauses = `(p.item_turn IS NULL OR p.text != '""') AND p.id < ? ORDER BY p.id DESC LIMIT ?`;
    for (let before = beforeId; ; ) {
      const page = this.select(filter, clauses, taskId, before, PAGE);
      for (const piece of page) {
        if (piece.turn < firstTurn) return;
        before = piece.id;
        if (piece.item.turn >= firstTurn) yield piece;
      }
      if (page.length < PAGE) return;
    }
  }

  after(taskId: TaskId, pieceId: number, filter: ItemFilter): StoredPiece[] {
    return this.select(filter, "p.id > ? ORDER BY p.id", taskId, pieceId);
  }

  /** Ids are never used again, so a missing one means that the conversation was cleared. */
  hasPiece(pieceId: number): boolean {
    return this.database.first("SELECT 1 FROM pieces WHERE id = ?", pieceId) !== undefined;
  }

  lastPieceId(taskId: TaskId): number {
    return this.database.column<number | null>("SELECT max(id) FROM pieces WHERE task_id = ?", taskId)[0] ?? 0;
  }

  textOf(taskId: TaskId, turn: number, key: string): string {
    // Both searches stay within the turn, and read no other item's text.
    const lastBeforeTurn = "SELECT id FROM pieces WHERE task_id = ? AND turn < ? ORDER BY id DESC LIMIT 1";
    const sql = `SELECT text FROM pieces WHERE task_id = ? AND key = ? AND id > coalesce((${lastBeforeTurn}), 0) ORDER BY id`;
    return this.database.documents<string>(sql, taskId, key, taskId, turn).join("");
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

  private withoutText(task: Task, { item, role, createdAt }: Piece): ConversationItem {
    const stored = this.items.get(task.id, item);
    const { kind, data } = stored ?? dataOfPlainText(role);
    return {
      id: idOf(item),
      turn: item.turn,
      role,
      kind,
      text: "",
      data,
      createdAt: iso(createdAt),
      parentId: stored?.parentId ?? null,
      replaces: stored?.replaces ?? undefined,
      // Cockpit's own notes, such as that of the rewind itself, stay true.
      rewound: (role !== "system" && isRewound(task, "conversation", item.turn)) || undefined,
    } as ConversationItem;
  }

  private select(filter: ItemFilter, clauses: string, taskId: TaskId, ...values: number[]): StoredPiece[] {
    const rows = this.database.all<Omit<StoredPiece, "item"> & { key: string; itemTurn: number | null }>(
      `SELECT p.id, p.turn, p.key, p.item_turn AS itemTurn, p.role, p.created_at AS createdAt, p.text
       FROM ${PIECES_WITH_ITEMS} WHERE p.task_id = ? AND ${isWanted(filter)} AND ${clauses}`,
      ...[taskId, ...values],
    );
    return rows.map(({ key, itemTurn, ...row }) => ({
      ...row,
      item: { turn: itemTurn ?? row.turn, key },
      text: JSON.parse(row.text),
    }));
  }
}
