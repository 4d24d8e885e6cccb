// What becomes of a closed task's folders.

import { rm, rmdir } from "node:fs/promises";
import { join } from "node:path";
import { complete } from "../../core/lifecycle.ts";
import type { Task, TaskId } from "../../core/task.ts";
import type { Environment } from "../../helpers/environment.ts";
import { messageOf } from "../../helpers/errors.ts";
import { KeyedLock } from "../../helpers/keyed-lock.ts";
import { Git } from "../../workspace/git.ts";
import { removeWorktree } from "../../workspace/rescue.ts";
import { transact } from "../commit/transaction.ts";
import { gitEnvironmentOf } from "../commit/undo-log.ts";
import type { Context, Transaction } from "../context.ts";
import type { CleanUpEffect } from "../records.ts";

export interface CleanUpResult {
  rescueRef?: string;
  warning?: string;
}

/** By task: putting its folder back and taking it away must not overlap. */
export const folderLock = new KeyedLock();

const resultKey = (taskId: TaskId): string => `clean-up:${taskId}`;

export const cleanUpResultOf = ({ records }: Context, taskId: TaskId): CleanUpResult =>
  records.receipts.find<CleanUpResult>(resultKey(taskId))?.result ?? {};

export function close(
  transaction: Transaction,
  taskId: TaskId,
  how: { isRemoval: boolean; keepWorktree: boolean },
): void {
  const { records } = transaction.context;
  const environment = records.tasks.inputs(taskId).environment ?? (process.env as Environment);
  transaction.apply(taskId, complete);
  const { directory, workplace, latestReportSeq } = transaction.task(taskId);
  records.effects.add(taskId, {
    kind: "cleanUp",
    directory,
    workplace,
    rescueRef: how.keepWorktree ? null : `refs/cockpit/rescue/${taskId}-${latestReportSeq}`,
    isRemoval: how.isRemoval,
    gitEnvironment: gitEnvironmentOf(environment),
  });
}

const taskUsing = ({ records: { tasks } }: Context, folder: string): Task | undefined =>
  tasks.listOpen({ under: folder, limit: 1 })[0] ?? tasks.listOpen({ repositoryUnder: folder, limit: 1 })[0];

async function releaseFolder(context: Context, effect: CleanUpEffect): Promise<CleanUpResult> {
  const { workplace, directory, rescueRef } = effect;
  if (workplace.kind === "given" || workplace.kind === "managed") return {};
  const folder = workplace.kind === "worktree" ? workplace.worktree.path : directory;
  const user = taskUsing(context, folder);
  if (user) return { warning: `${folder} stays, because task ${user.id} uses it.` };
  try {
    if (workplace.kind === "temporary") {
      // Completing removes it only if it is empty.
      await (effect.isRemoval ? rm(folder, { recursive: true, force: true }) : rmdir(folder).catch(() => {}));
    } else if (
      rescueRef &&
      (await removeWorktree(new Git(folder, effect.gitEnvironment), workplace.worktree, rescueRef))
    ) {
      return { rescueRef };
    }
    return {};
  } catch (error) {
    return { warning: `${folder} stays, because it could not be removed safely: ${messageOf(error)}` };
  }
}

export async function cleanUp(context: Context, taskId: TaskId, effect: CleanUpEffect): Promise<void> {
  const result = await folderLock.hold(taskId, () => releaseFolder(context, effect));
  if (effect.isRemoval) await rm(join(context.paths.media, taskId), { recursive: true, force: true });
  transact(context, (transaction) => {
    context.records.receipts.save(resultKey(taskId), result);
    const workplace = transaction.peek(taskId)?.workplace;
    if (workplace?.kind !== "worktree" || !result.rescueRef) return;
    transaction.update(taskId, { workplace: { ...workplace, rescueRef: result.rescueRef } });
  });
}
