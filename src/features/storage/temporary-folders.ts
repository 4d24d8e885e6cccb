// Systems delete temporary files that have not been read for days (macOS after three), but tasks' work is among them.

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { LONGEST_SLEEP_MS } from "../../contract/limits.ts";
import type { Task } from "../../core/task/task.ts";
import { isFolder } from "../../git/folders.ts";
import { SYSTEM_TOOLS } from "../../helpers/environment.ts";
import type { Records, Services } from "../../tasks/index.ts";

/** Oldest first. Other requests are answered between its pages. */
export async function* everyTask({ tasks }: Records, signal: AbortSignal): AsyncGenerator<Task> {
  for await (const page of tasks.pages(signal)) yield* page;
}

/** Null if it has none, or if completing the task removed it. */
export const temporaryFolderOf = ({ workspace }: Task): string | null =>
  workspace.kind === "temporary" && workspace.state.kind !== "released" ? workspace.directory : null;

const REFRESH_MS = 6 * 60 * 60 * 1000;

/** Sets only the time of access. Node would round the time of modification, which build tools compare. */
const markAsRead = (folder: string, signal: AbortSignal): Promise<unknown> =>
  promisify(execFile)("find", [folder, "-exec", "touch", "-a", "-c", "-h", "{}", "+"], {
    env: SYSTEM_TOOLS,
    signal,
  });

async function refreshAll({ records }: Services, signal: AbortSignal): Promise<void> {
  for await (const task of everyTask(records, signal)) {
    const folder = temporaryFolderOf(task);
    // `find` also fails for one file that has just gone or is someone else's, after it has done the rest.
    if (folder && isFolder(folder)) await markAsRead(folder, signal).catch(() => {});
  }
}

/** Goes by the wall clock, as timers stand still while the machine sleeps. */
export function temporaryFolderRefresher(services: Services): { start(): void; stop(): void } {
  const stopping = new AbortController();
  const { signal } = stopping;
  let dueAt = 0;
  const sleep = (): NodeJS.Timeout => setTimeout(wake, LONGEST_SLEEP_MS).unref();
  async function wake(): Promise<void> {
    if (Date.now() >= dueAt) {
      dueAt = Date.now() + REFRESH_MS;
      await refreshAll(services, signal).catch((error: unknown) => {
        if (!signal.aborted) services.log.error("Could not refresh the temporary folders", error);
      });
    }
    if (!signal.aborted) sleep();
  }
  return { start: sleep, stop: () => stopping.abort() };
}
