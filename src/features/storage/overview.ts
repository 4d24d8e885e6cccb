// `cockpit storage`.
import { basename } from "node:path";
import type { Call } from "../../contract/handler.ts";
import type { Storage } from "../../contract/operations/storage.ts";
import { stateOf } from "../../core/task/snapshot.ts";
import { entriesOf, isFolder } from "../../git/folders.ts";
import { isInside } from "../../helpers/paths.ts";
import type { Services } from "../../tasks/index.ts";
import { everyTask, temporaryFolderOf } from "./history.ts";
import { measure, storedFoldersOf, sumOf } from "./sizes.ts";

const LARGEST_TASKS = 10;

const largestFirst = <Sized extends { bytes: number }>(all: Sized[]): Sized[] =>
  all.filter(({ bytes }) => bytes > 0).sort((one, other) => other.bytes - one.bytes);

export async function overviewOf({ paths, records }: Services, call: Call): Promise<Storage> {
  const counts = { open: 0, completed: 0 };
  const owners = [];
  const temporaryFolders = [];
  for await (const task of everyTask(records, call.signal)) {
    const { id, name, workspace } = task;
    const { status } = stateOf(task.phase);
    counts[status === "completed" ? "completed" : "open"]++;
    const temporary = temporaryFolderOf(task);
    // A restored home holds them itself.
    if (temporary && !isInside(temporary, paths.root)) temporaryFolders.push(temporary);
    owners.push({ id, name, status, folder: workspace.kind === "worktree" ? workspace.worktree.path : temporary });
  }

  const entries = entriesOf(paths.root);
  const sizes = await measure([...entries, ...temporaryFolders], call.signal);
  const databaseFiles = entries.filter((path) => path.startsWith(paths.database));
  const folders = entries.filter(isFolder);
  const otherFiles = entries.filter(
    (path) => !databaseFiles.includes(path) && !folders.includes(path) && path !== paths.reserve,
  );
  const parts = [
    { name: "database", bytes: sumOf(sizes, databaseFiles) },
    ...folders.map((path) => ({ name: `${basename(path)}/`, bytes: sumOf(sizes, [path]) })),
    { name: "reserve for a full disk", bytes: sumOf(sizes, [paths.reserve]) },
    { name: "other files", bytes: sumOf(sizes, otherFiles) },
    { name: "temporary folders", bytes: sumOf(sizes, temporaryFolders) },
  ];
  const tasks = owners.map(({ folder, ...task }) => ({
    ...task,
    bytes: sumOf(sizes, [...storedFoldersOf(paths, task.id), ...(folder ? [folder] : [])]),
  }));
  return {
    home: paths.root,
    bytes: parts.reduce((sum, { bytes }) => sum + bytes, 0),
    parts: largestFirst(parts),
    tasks: counts,
    largestTasks: largestFirst(tasks).slice(0, LARGEST_TASKS),
    warning: sizes.warning,
  };
}
