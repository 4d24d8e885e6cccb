// Reading all tasks, of which there may be very many.
import { setImmediate } from "node:timers/promises";
import type { Task } from "../../core/task.ts";
import type { Records } from "../../tasks/index.ts";

const PAGE = 200;

/** Oldest first. Other requests are answered between its pages. */
export async function* everyTask({ database }: Records, signal: AbortSignal): AsyncGenerator<Task> {
  const sql = "SELECT ordinal, state FROM tasks WHERE ordinal > ? ORDER BY ordinal LIMIT ?";
  for (let after = 0; ; ) {
    signal.throwIfAborted();
    const rows = database.all<{ ordinal: number; state: string }>(sql, after, PAGE);
    if (rows.length === 0) return;
    for (const { ordinal, state } of rows) {
      after = ordinal;
      yield JSON.parse(state);
    }
    await setImmediate();
  }
}

/** Null if it has none, or if completing the task removed it. */
export const temporaryFolderOf = ({ workplace, directory }: Task): string | null =>
  workplace.kind === "temporary" && !workplace.wasEmpty ? directory : null;
