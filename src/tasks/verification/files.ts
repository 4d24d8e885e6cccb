// Which files a verification is about.
import { isBusy, isHeld, type Task } from "../../core/task/task.ts";
import { noticeFiles } from "../../core/task/verification.ts";
import { withTaskSides } from "../../workspaces/compare.ts";
import { topFolderOf } from "../checkpoints/place.ts";
import { transact } from "../commit/transaction.ts";
import type { Context } from "../context.ts";

export interface Work {
  /** Null outside a repository, and where git fails. */
  tree: string | null;
  isEmpty: boolean;
}

export async function presentWork(context: Context, task: Task): Promise<Work> {
  const unknown = { tree: null, isEmpty: false };
  const { environment } = context.records.tasks.inputs(task.id);
  if (!environment || !topFolderOf(task)) return unknown;
  return withTaskSides(context, task, environment, false, async ({ git }, { from, tree, leftOut }) => ({
    tree,
    isEmpty: leftOut.length === 0 && (await git.treeOf(from)) === tree,
  })).catch(() => unknown);
}

/** Marks the task's verification as stale, or as fresh again, by these files. */
export function noteFiles(context: Context, taskId: string, tree: string): void {
  transact(context, (transaction) => {
    const { leftTree, isStale = false } = transaction.peek(taskId)?.verification ?? {};
    if (leftTree && isStale !== (leftTree !== tree)) transaction.apply(taskId, (change) => noticeFiles(change, tree));
  });
}

/** No event says that someone has edited a file, so a task that rests is looked at when it is asked about. */
export async function refreshVerification(context: Context, task: Task): Promise<void> {
  if (!task.verification?.leftTree || isBusy(task) || isHeld(task)) return;
  const { tree } = await presentWork(context, task);
  const isSame = JSON.stringify(context.records.tasks.get(task.id)?.verification) === JSON.stringify(task.verification);
  if (tree && isSame) noteFiles(context, task.id, tree);
}
