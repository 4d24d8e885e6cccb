import { useEffect } from "react";
import { read } from "../connection/socket.ts";
import { remember, useMoreTasks } from "../connection/tasks.ts";

const MOST_COMPLETED = 200;
const START_OF_ID = /^[0-9a-f]{4,8}$/i;

/** Only open tasks are always known. This brings in the completed ones that a search names, by name or by id. */
export function useCompletedTasks(search: string, showsAll = false): void {
  useMoreTasks(search || showsAll ? { status: "completed", name: search || undefined, limit: MOST_COMPLETED } : null);
  useEffect(() => {
    if (!START_OF_ID.test(search)) return;
    const leaving = new AbortController();
    read("task.get", { taskId: search.toLowerCase(), turns: 0, maxLines: 0 }, leaving.signal).then(
      (task) => remember([task]),
      // Most such words are no task's id.
      () => {},
    );
    return () => leaving.abort();
  }, [search]);
}
