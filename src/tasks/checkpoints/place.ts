// Where a task's checkout and its checkpoints are.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { errorFor, sentence } from "../../contract/sentences/index.ts";
import type { Task, TaskId } from "../../core/task/task.ts";
import type { Placed } from "../../core/workspace/sandbox.ts";
import { type Checkpoint, CheckpointFolder } from "../../git/checkpoint-folder.ts";
import { isFolder, repositoryAround, requireFolder } from "../../git/folders.ts";
import { Git } from "../../git/git.ts";
import { type Checkout, openCheckout, openRepository } from "../../git/plumbing/checkout.ts";
import type { Environment } from "../../helpers/environment.ts";
import { guardedFor, recordedTopOf } from "../../processes/sandbox/guard.ts";
import type { Context } from "../context.ts";
import { checkpointIn } from "./store.ts";

export const checkpointFolderOf = ({ paths }: Context, taskId: TaskId): CheckpointFolder =>
  new CheckpointFolder(join(paths.checkpoints, taskId));

export const lastCheckpointOf = ({ records }: Context, taskId: TaskId): Checkpoint | null =>
  checkpointIn(records.history.latest(taskId));

/** Null outside a repository. A folder that Cockpit made is no part of any repository that happens to be around it. */
export function topFolderOf(task: Placed): string | null {
  const { workplace, directory, sandbox } = task;
  // A sandboxed agent may have made a repository of its own, whose settings could name any program.
  if (sandbox && workplace.kind !== "worktree") return recordedTopOf(task);
  if (workplace.kind === "given") return repositoryAround(directory);
  const folder = workplace.kind === "worktree" ? workplace.worktree.path : directory;
  return existsSync(join(folder, ".git")) ? folder : null;
}

export async function checkoutOf(task: Task, environment: Environment): Promise<Checkout> {
  const top = topFolderOf(task);
  if (top) return openCheckout(new Git(top, guardedFor(task, environment)));
  requireFolder(task.directory, sentence("restore_folder"));
  throw errorFor("not_a_git_repository", "not_in_repository", { folder: task.directory }, "directory");
}

/** For reading a task's checkpoints, which works after its worktree is gone. */
export async function repositoryWith(
  context: Context,
  taskId: TaskId,
  { top, commonFolder }: Checkpoint,
  environment: Environment,
): Promise<Checkout> {
  const folder = existsSync(join(top, ".git")) ? top : commonFolder;
  if (!isFolder(folder)) requireFolder(commonFolder, "The task's checkpoints need that repository. Restore it.");
  return checkpointFolderOf(context, taskId).open(await openRepository(new Git(folder, environment)));
}
