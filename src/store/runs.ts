import type { RunId, TaskId } from "../core/task/task.ts";
import type { Database } from "./database.ts";

/** Runs, the inputs that their keepers have yet to take, and their saved screens. */
export class RunStore<Run extends { id: RunId; taskId: TaskId }, Input, Screen> {
  constructor(private readonly database: Database) {}

  get(id: RunId): Run | undefined {
    return this.database.document("SELECT body FROM runs WHERE id = ?", id);
  }

  taskIds(): TaskId[] {
    return this.database.column("SELECT DISTINCT task_id FROM runs");
  }

  save(run: Run): void {
    const sql = "INSERT INTO runs VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET body = excluded.body";
    this.database.run(sql, run.id, run.taskId, JSON.stringify(run));
  }

  delete(id: RunId): void {
    this.database.run("DELETE FROM runs WHERE id = ?", id);
  }

  addInput(id: RunId, number: number, input: Input): void {
    this.database.run("INSERT INTO run_inputs VALUES (?, ?, ?)", id, number, JSON.stringify(input));
  }

  input(id: RunId, number: number): Input | undefined {
    return this.database.document("SELECT body FROM run_inputs WHERE run_id = ? AND number = ?", id, number);
  }

  dropInputsUpTo(id: RunId, number: number): void {
    this.database.run("DELETE FROM run_inputs WHERE run_id = ? AND number <= ?", id, number);
  }

  screen(id: RunId): Screen | undefined {
    return this.database.document("SELECT body FROM screens WHERE run_id = ?", id);
  }

  saveScreen(id: RunId, screen: Screen): void {
    this.database.run("REPLACE INTO screens VALUES (?, ?)", id, JSON.stringify(screen));
  }
}
