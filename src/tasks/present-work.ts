// Which files a task's verification is about.
import { isBusy, isHeld, type Task } from "../core/task/task.ts";
import { noteFiles, topFolderOf } from "../workspaces/checkpoints.ts";
import { withWorkSides } from "../workspaces/compare.ts";
import type { Context } from "./context.ts";

export interface PresentWork {
  /** Null outside a repository, and where git fails. */
  tree: string | null;
  isEmpty: boolean;
}

export async function presentWork(context: Context, { id, workspace }: Task): Promise<PresentWork> {
  const unknown = { tree: null, isEmpty: false };
  const { environment } = context.records.tasks.inputs(id);
  if (!environment || !topFolderOf(workspace)) return unknown;
  return withWorkSides(context, workspace, environment, false, async ({ git }, { from, tree, leftOut }) => ({
    tree,
    isEmpty: leftOut.length === 0 && (await git.treeOf(from)) === tree,
  })).catch(() => unknown);
}

/** Whether what was read of a task's files can be stored, as no turn or landing has touched them meanwhile. */
export function hasRestedSince({ records }: Context, task: Task): boolean {
  const now = records.tasks.get(task.id);
  const isAtRest = (one: Task): boolean => !isBusy(one) && !isHeld(one);
  return Boolean(now && isAtRest(task) && isAtRest(now) && now.workspace.tree === task.workspace.tree);
}

/** No event says that someone has edited a file, so a task that rests is looked at when it is asked about. */
export async function refreshVerification(context: Context, task: Task): Promise<void> {
  if (!task.workspace.verification?.leftTree || !hasRestedSince(context, task)) return;
  const { tree } = await presentWork(context, task);
  if (tree && hasRestedSince(context, task)) noteFiles(context, task.id, tree);
}
