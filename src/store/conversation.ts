import type { ConversationItem, Role } from "../contract/views.ts";
import { isRewound } from "../core/bookmark.ts";
import { iso } from "../core/snapshot.ts";
import type { Instant, RunId, Task, TaskId } from "../core/task.ts";
import type { Database } from "./database.ts";

/** Streamed text is only ever appended: an item is all the pieces of one turn with one key. */
export interface Piece {
  turn: number;
  key: string;
  role: Role;
  createdAt: Instant;
  text: string;
}

export type StoredPiece = Piece & { id: number };

/** Small, as a piece of tool output may be 16 KB. */
const PAGE = 32;
const SELECT_PIECES = "SELECT id, turn, key, role, created_at AS createdAt, text FROM pieces WHERE task_id = ?";

export function itemsOf(task: Task, pieces: Piece[]): ConversationItem[] {
  const items = new Map<string, ConversationItem>();
  for (const { turn, key, role, createdAt, text } of pieces) {
    const id = `${turn}:${key}`;
    // Cockpit's own notes, such as that of the rewind itself, stay true.
    const rewound = (role !== "system" && isRewound(task, "conversation", turn)) || undefined;
    const item = items.get(id) ?? { id, turn, role, text: "", createdAt: iso(createdAt), rewound };
    item.text += text;
    items.set(id, item);
  }
  return [...items.values()];
}

export class ConversationStore {
  constructor(private readonly database: Database) {}

  append(taskId: TaskId, { turn, key, role, createdAt, text }: Piece): void {
    const sql = "INSERT INTO pieces VALUES (NULL, ?, ?, ?, ?, ?, ?)";
    this.database.run(sql, taskId, turn, key, role, createdAt, JSON.stringify(text));
  }

  /** Reads a page at a time, so that a caller who stops early has not paid for the rest. */
  *newestFirst(taskId: TaskId, firstTurn: number, beforeId = Number.MAX_SAFE_INTEGER): Generator<StoredPiece> {
    for (let before = beforeId; ; ) {
      const page = this.select("AND id < ? ORDER BY id DESC LIMIT ?", taskId, before, PAGE);
      for (const piece of page) {
        if (piece.turn < firstTurn) return;
        before = piece.id;
        yield piece;
      }
      if (page.length < PAGE) return;
    }
  }

  after(taskId: TaskId, pieceId: number): StoredPiece[] {
    return this.select("AND id > ? ORDER BY id", taskId, pieceId);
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
    this.database.run(
      `INSERT INTO pieces SELECT NULL, ?, turn, key, role, created_at, text FROM pieces
       WHERE task_id = ? AND turn <= ? ORDER BY id`,
      ...[toTaskId, fromTaskId, lastTurn],
    );
  }

  forget(taskId: TaskId): void {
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

  private select(clauses: string, taskId: TaskId, ...values: number[]): StoredPiece[] {
    const rows = this.database.all<StoredPiece>(`${SELECT_PIECES} ${clauses}`, taskId, ...values);
    return rows.map((row) => ({ ...row, text: JSON.parse(row.text) }));
  }
}
