import type { TaskId } from "../core/task/task.ts";
import type { Database } from "./database.ts";

/** Work that was committed and is still to do, in order for each task. */
export class EffectStore<Effect> {
  constructor(private readonly database: Database) {}

  add(taskId: TaskId, effect: Effect): void {
    this.database.run("INSERT INTO effects VALUES (NULL, ?, ?)", taskId, JSON.stringify(effect));
  }

  next(taskId: TaskId): { id: number; effect: Effect } | undefined {
    const sql = "SELECT id, body FROM effects WHERE task_id = ? ORDER BY id LIMIT 1";
    const row = this.database.first<{ id: number; body: string }>(sql, taskId);
    return row && { id: row.id, effect: JSON.parse(row.body) };
  }

  finish(id: number): void {
    this.database.run("DELETE FROM effects WHERE id = ?", id);
  }

  taskIds(): TaskId[] {
    return this.database.column("SELECT DISTINCT task_id FROM effects");
  }
}
