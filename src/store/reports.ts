import type { Report } from "../contract/views.ts";
import type { TaskId } from "../core/task.ts";
import type { Database } from "./database.ts";

export class ReportStore {
  constructor(private readonly database: Database) {}

  add(report: Report): void {
    this.database.run("INSERT INTO reports VALUES (?, ?, ?)", report.taskId, report.seq, JSON.stringify(report));
  }

  get(taskId: TaskId, seq: number): Report | null {
    return this.database.document("SELECT body FROM reports WHERE task_id = ? AND seq = ?", taskId, seq) ?? null;
  }
}
