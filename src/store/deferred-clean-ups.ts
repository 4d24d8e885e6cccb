import type { TaskId } from "../core/task/task.ts";
import type { Database } from "./database.ts";

/** The clean-ups that wait because another task still uses the folder, by the task that owns it. */
export class DeferredCleanUps<CleanUp> {
  constructor(private readonly database: Database) {}

  save(taskId: TaskId, cleanUp: CleanUp): void {
    this.database.run("REPLACE INTO deferred_clean_ups VALUES (?, ?)", taskId, JSON.stringify(cleanUp));
  }

  get(taskId: TaskId): CleanUp | undefined {
    return this.database.document("SELECT body FROM deferred_clean_ups WHERE task_id = ?", taskId);
  }

  delete(taskId: TaskId): void {
    this.database.run("DELETE FROM deferred_clean_ups WHERE task_id = ?", taskId);
  }

  taskIds(): TaskId[] {
    return this.database.column("SELECT task_id FROM deferred_clean_ups");
  }
}
