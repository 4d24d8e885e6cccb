// No event reports a changed file, so what shows files asks again for as long as it is in view.
import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import type { Output } from "../../contract/operations/index.ts";
import type { Changes } from "../../contract/operations/work.ts";
import { queryClient, refresh } from "../connection/queries.ts";
import { read } from "../connection/socket.ts";

const LOOK_AGAIN_MS = 3000;

export type Content = Output<"task.file">;
export type ReadFile = (path: string) => Promise<Content>;

/** What has never been read is not asked for again, as its error would blink. */
const FOLLOWING = {
  refetchInterval: ({ state }: { state: { data: unknown } }): number | false =>
    state.data !== undefined && LOOK_AGAIN_MS,
  refetchOnWindowFocus: true,
};

export const useFolder = (taskId: string, path: string): UseQueryResult<Output<"task.files">> =>
  useQuery({
    queryKey: ["task.files", { taskId, path }],
    queryFn: ({ signal }) => read("task.files", { taskId, path }, signal),
    ...FOLLOWING,
  });

/** The patches are sent only when they have changed. */
export function useChanges(taskId: string, turn: string): UseQueryResult<Changes> {
  const queryKey = ["task.changes", { taskId, turn }];
  async function queryFn({ signal }: { signal: AbortSignal }): Promise<Changes> {
    const known = queryClient.getQueryData<Changes>(queryKey);
    const input = { taskId, turn: turn || undefined, knownVersion: known?.version };
    const { changes } = await read("task.changes", input, signal);
    // It counts the same files, and looks at them less often.
    if (known && changes) refresh("task.status");
    return changes ?? (known as Changes);
  }
  return useQuery({ queryKey, queryFn, ...FOLLOWING });
}

interface Made<Value> {
  value: Value;
  /** By path, of each file that went into it or was missed. */
  versions: Map<string, string | null>;
}

/** Makes something of a task's files, and makes it again once any of them has changed. `name` tells it from others. */
export function useMadeOfFiles<Value>(
  taskId: string,
  name: string,
  make: (readFile: ReadFile) => Promise<Value>,
): UseQueryResult<Value> {
  const queryKey = ["task.file", { taskId, name }];
  async function queryFn({ signal }: { signal: AbortSignal }): Promise<Made<Value>> {
    const versionsOf = async (paths: string[]): Promise<(string | null)[]> =>
      (await read("task.file-versions", { taskId, paths }, signal)).versions;
    const known = queryClient.getQueryData<Made<Value>>(queryKey);
    if (known && String(await versionsOf([...known.versions.keys()])) === String([...known.versions.values()]))
      return known;
    const versions = new Map<string, string | null>();
    const value = await make(async (path) => {
      // The version comes first, so that a change during the read is seen the next time.
      versions.set(path, (await versionsOf([path]))[0] ?? null);
      return read("task.file", { taskId, path }, signal);
    });
    signal.throwIfAborted();
    return { value, versions };
  }
  return useQuery({ queryKey, queryFn, select: ({ value }) => value, structuralSharing: false, ...FOLLOWING });
}

export const useFile = (taskId: string, path: string): UseQueryResult<Content> =>
  useMadeOfFiles(taskId, `file ${path}`, (readFile) => readFile(path));
