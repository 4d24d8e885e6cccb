// Reading all tasks, of which there may be very many.
import type { Task } from "../../core/task/task.ts";
import type { Records } from "../../tasks/index.ts";

/** Oldest first. Other requests are answered between its pages. */
export async function* everyTask({ tasks }: Records, signal: AbortSignal): AsyncGenerator<Task> {
  for await (const page of tasks.pages(signal)) yield* page;
}

/** Null if it has none, or if completing the task removed it. */
export const temporaryFolderOf = ({ workspace }: Task): string | null =>
  workspace.kind === "temporary" && workspace.state.kind !== "released" ? workspace.directory : null;
