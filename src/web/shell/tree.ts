// Tasks as the rows of a list: in groups, with children under their parents.

import { useEffect } from "react";
import type { Summary } from "../../contract/views.ts";
import { fold } from "../../helpers/text.ts";
import { read, useLink } from "../connection/socket.ts";
import { listTasks, remember } from "../connection/tasks.ts";

export const matches = ({ id, name }: Summary, search: string): boolean =>
  search === "" || fold(name).includes(fold(search)) || id.startsWith(fold(search));

export const newestFirst = <Task extends Summary>(tasks: Task[]): Task[] =>
  tasks.toSorted((one, other) => (one.createdAt === other.createdAt ? 0 : one.createdAt < other.createdAt ? 1 : -1));

export interface Nested<Task> {
  task: Task;
  depth: number;
  hasChildren: boolean;
}

interface Family<Task> {
  roots: Task[];
  childrenOf: Map<string, Task[]>;
}

/** A task whose parent is not among these, or that `standsAlone`, is a root. */
export function familyOf<Task extends Summary>(
  tasks: Task[],
  standsAlone: (task: Task) => boolean = () => false,
): Family<Task> {
  const childrenOf = new Map(tasks.map(({ id }): [string, Task[]] => [id, []]));
  const roots: Task[] = [];
  for (const task of newestFirst(tasks)) {
    const siblings = standsAlone(task) ? undefined : childrenOf.get(task.parentMasterId ?? "");
    if (siblings) siblings.unshift(task);
    else roots.push(task);
  }
  return { roots, childrenOf };
}

export function nest<Task extends Summary>(
  { roots, childrenOf }: Family<Task>,
  folded?: ReadonlySet<string>,
  depth = 0,
): Nested<Task>[] {
  return roots.flatMap((task) => {
    const children = childrenOf.get(task.id) ?? [];
    const below = folded?.has(task.id) ? [] : nest({ roots: children, childrenOf }, folded, depth + 1);
    return [{ task, depth, hasChildren: children.length > 0 }, ...below];
  });
}

const MOST_COMPLETED = 200;
const START_OF_ID = /^[0-9a-f]{4,8}$/i;

/** Only open tasks are always known. This brings in the completed ones that a search names, by name or by id. */
export function useCompletedTasks(search: string, showsAll = false): void {
  const isOnline = useLink(({ state }) => state === "online");
  useEffect(() => {
    if (!isOnline || !(search || showsAll)) return;
    const leaving = new AbortController();
    const filter = { status: "completed", name: search || undefined, limit: MOST_COMPLETED } as const;
    listTasks(filter, leaving.signal).then(remember, () => {});
    return () => leaving.abort();
  }, [search, showsAll, isOnline]);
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
