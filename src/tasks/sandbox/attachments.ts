// Files that a sandboxed task attaches to a call. The daemon reads them outside, so it must keep to the task's rules.
import { constants } from "node:fs";
import { copyFile, mkdir, mkdtemp, open, readlink, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import type { Task } from "../../core/task/task.ts";
import { writableFoldersOf } from "../../core/workspace/sandbox.ts";
import { canonical } from "../../git/folders.ts";
import { inspectMedia } from "../../git/media.ts";
import { isInside } from "../../helpers/paths.ts";
import { hiddenPaths } from "../../processes/sandbox/hidden.ts";
import { sandboxFolderOf, temporaryFolderOf } from "../../processes/sandbox/own-folder.ts";
import type { Context } from "../context.ts";
import { sandboxDenied } from "./refusals.ts";

/** A sandbox has its own of these, so the same path is another file outside. */
const SYSTEM_FOLDERS = ["/proc", "/dev"];

function refuseUnreadable({ paths, records }: Context, task: Task, given: string, real: string): void {
  const hidden = [...hiddenPaths(paths, records.tasks.inputs(task.id).environment ?? {}), ...SYSTEM_FOLDERS];
  const own = writableFoldersOf(task.workspace).map(({ path }) => path);
  const shown = [
    ...own,
    temporaryFolderOf(paths, task.id),
    join(paths.media, task.id),
    ...(task.workspace.sandbox?.shownFolders ?? []),
  ];
  const hides = (folder: string): boolean =>
    isInside(real, folder) && !shown.some((path) => isInside(path, folder) && isInside(real, path));
  if (hidden.some(hides))
    throw sandboxDenied(`attach ${given}, as it may not read that file`, "Attach one of its own.");
}

/** The open file is checked and copied, as the task could turn its path into a link in between. */
async function copyChecked(context: Context, task: Task, path: string, folder: string): Promise<string> {
  const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const [opened, copy] = [`/proc/self/fd/${file.fd}`, join(folder, basename(path))];
    refuseUnreadable(context, task, path, await readlink(opened));
    if (!(await file.stat()).isFile()) throw sandboxDenied(`attach ${path}`, "Attach an ordinary file.");
    await mkdir(folder);
    await copyFile(opened, copy);
    return copy;
  } finally {
    await file.close();
  }
}

/** Gives `work` copies that the task cannot change. */
export async function withAttachments<Result>(
  context: Context,
  task: Task,
  originals: string[],
  work: (copies: string[]) => Result,
): Promise<Awaited<Result>> {
  for (const path of originals) refuseUnreadable(context, task, path, canonical(path));
  await inspectMedia(originals);
  const own = sandboxFolderOf(context.paths, task.id);
  await mkdir(own, { recursive: true, mode: 0o700 });
  const folder = await mkdtemp(join(own, "attachments-"));
  try {
    const copies: string[] = [];
    for (const [index, path] of originals.entries())
      copies.push(await copyChecked(context, task, path, join(folder, String(index))));
    return await work(copies);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
