// A commit's hooks may hang. They are marked as the task's processes, so that closing the task ends them.
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { TaskId } from "../core/task/task.ts";
import type { Checkout } from "../git/plumbing/checkout.ts";
import { MARK_VARIABLE } from "../helpers/environment.ts";
import { endTree, markOf } from "../keeper/process-tree.ts";
import { checkpointFolderOf } from "../tasks/checkpoints/place.ts";
import type { Context } from "../tasks/context.ts";

/** It exists while a commit runs, also one that a dead daemon began. */
const flagFileOf = (context: Context, taskId: TaskId): string =>
  join(checkpointFolderOf(context, taskId).path, "committing");

export async function withMarkedHooks<Result>(
  context: Context,
  taskId: TaskId,
  checkout: Checkout,
  work: (marked: Checkout) => Promise<Result>,
): Promise<Result> {
  const flagFile = flagFileOf(context, taskId);
  mkdirSync(dirname(flagFile), { recursive: true, mode: 0o700 });
  writeFileSync(flagFile, "");
  try {
    return await work({ ...checkout, usersGit: checkout.usersGit.with({ [MARK_VARIABLE]: markOf(flagFile) }) });
  } finally {
    rmSync(flagFile, { force: true });
  }
}

export async function endCommit(context: Context, taskId: TaskId): Promise<void> {
  const flagFile = flagFileOf(context, taskId);
  if (existsSync(flagFile)) await endTree(markOf(flagFile), null);
  rmSync(flagFile, { force: true });
}
