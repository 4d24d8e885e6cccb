// What becomes of a closed task's folders.

import { rm, rmdir } from "node:fs/promises";
import { join } from "node:path";
import { sentence } from "../contract/sentences/index.ts";
import { complete } from "../core/task/lifecycle.ts";
import type { TaskId } from "../core/task/task.ts";
import { Git } from "../git/git.ts";
import { deleteFolder } from "../git/remove-worktree.ts";
import type { Environment } from "../helpers/environment.ts";
import { KeyedLock } from "../helpers/keyed-lock.ts";
import { joinSentences } from "../helpers/text.ts";
import { confinementOf, withCommonHosts } from "../processes/sandbox/confinement.ts";
import { guardedFor } from "../processes/sandbox/guard.ts";
import { discardSandbox, discardTemporaryFiles } from "../processes/sandbox/own-folder.ts";
import { endCommit } from "../workspaces/commit-hooks.ts";
import {
  type CleanUpResult,
  landingOf,
  lastLookAt,
  takeWorktreeAway,
  taskUsing,
  tearDown,
} from "../workspaces/release.ts";
import { checkpointFolderOf } from "./checkpoints/place.ts";
import { transact } from "./commit/transaction.ts";
import { gitEnvironmentOf } from "./commit/undo-log.ts";
import type { Context, Transaction } from "./context.ts";
import { taskVariables } from "./environment.ts";
import type { CleanUpEffect } from "./records.ts";
import { forgetFrames } from "./runs/frame-log.ts";

/** By task: putting its folder back and taking it away must not overlap. */
export const folderLock = new KeyedLock();

const resultKey = (taskId: TaskId): string => `clean-up:${taskId}`;

export const cleanUpResultOf = ({ records }: Context, taskId: TaskId): CleanUpResult =>
  records.receipts.find<CleanUpResult>(resultKey(taskId))?.result ?? {};

const rescuePrefixOf = (taskId: TaskId): string => `refs/cockpit/rescue/${taskId}-`;

export const rescueRefFor = (taskId: TaskId, reportSeq: number): string => rescuePrefixOf(taskId) + reportSeq;

/** A task that was resumed and completed again may have several. */
export const rescueRefsOf = (git: Git, taskId: TaskId): Promise<string[]> =>
  git.lines("for-each-ref", "--format=%(refname)", `${rescuePrefixOf(taskId)}*`);

export function close(
  transaction: Transaction,
  taskId: TaskId,
  how: { isRemoval: boolean; keepWorktree: boolean; landedTip?: string },
): void {
  const { records } = transaction.context;
  const own = records.tasks.inputs(taskId).environment ?? (process.env as Environment);
  transaction.apply(taskId, complete);
  const task = transaction.task(taskId);
  const environment = guardedFor(task, own);
  const { directory, workplace, latestReportSeq, scripts, serverTaskId } = task;
  stopServer(transaction, taskId);
  const sideShellIds = closeSideShells(transaction, taskId);
  const teardown = scripts?.teardown && {
    script: scripts.teardown,
    environment: { ...environment, ...taskVariables(task) },
    confinement: withCommonHosts(transaction.context, confinementOf(task)),
  };
  records.effects.add(taskId, {
    kind: "cleanUp",
    directory,
    workplace,
    rescueRef: how.keepWorktree ? null : rescueRefFor(taskId, latestReportSeq),
    isRemoval: how.isRemoval,
    gitEnvironment: gitEnvironmentOf(environment),
    teardown: teardown || undefined,
    serverTaskId,
    sideShellIds,
    landedTip: how.landedTip,
  });
}

export function stopServer(transaction: Transaction, taskId: TaskId): void {
  const server = transaction.peek(transaction.task(taskId).serverTaskId ?? "");
  if (!server) return;
  transaction.update(taskId, { serverTaskId: undefined });
  if (server.phase.kind !== "completed") close(transaction, server.id, { isRemoval: false, keepWorktree: true });
}

/** Also those that were left, as what they put in the background may still run. */
export function closeSideShells(transaction: Transaction, taskId: TaskId): TaskId[] {
  const ids = transaction.context.records.tasks.childIds(taskId).filter((id) => transaction.peek(id)?.isSideShell);
  for (const id of ids) close(transaction, id, { isRemoval: false, keepWorktree: true });
  return ids;
}

async function releaseTemporaryFolder(
  context: Context,
  taskId: TaskId,
  { directory, isRemoval }: CleanUpEffect,
): Promise<CleanUpResult> {
  const user = taskUsing(context, directory);
  if (user) return { warning: sentence("folder_stays", { worktree: directory, task: user.id }) };
  if (isRemoval) return { warning: await deleteFolder(directory) };
  // Completing removes it only if it is empty.
  const wasEmpty = await rmdir(directory).then(
    () => true,
    () => false,
  );
  if (wasEmpty)
    transact(
      context,
      (transaction) =>
        transaction.peek(taskId) && transaction.update(taskId, { workplace: { kind: "temporary", wasEmpty } }),
    );
  return {};
}

const clearSandbox = ({ paths }: Context, taskId: TaskId, { isRemoval }: CleanUpEffect): Promise<string | undefined> =>
  isRemoval ? discardSandbox(paths, taskId) : discardTemporaryFiles(paths, taskId);

async function releaseFolder(context: Context, taskId: TaskId, effect: CleanUpEffect): Promise<CleanUpResult> {
  const { workplace, rescueRef, gitEnvironment } = effect;
  const { deferredCleanUps } = context.records;
  if (workplace.kind === "temporary") return releaseTemporaryFolder(context, taskId, effect);
  if (workplace.kind !== "worktree") return {};
  const worktree = await lastLookAt(context, taskId, workplace.worktree, gitEnvironment);
  const user = rescueRef ? taskUsing(context, worktree.path) : undefined;
  let result: CleanUpResult = {};
  if (user) {
    deferredCleanUps.save(taskId, effect);
    result = { warning: sentence("worktree_in_use", { worktree: worktree.path, task: user.id }) };
  } else {
    if (rescueRef) {
      const problem = await tearDown(context, taskId, worktree, effect);
      if (effect.teardown?.confinement) await clearSandbox(context, taskId, effect);
      result = await takeWorktreeAway(context, taskId, worktree, rescueRef, gitEnvironment);
      result.warning = joinSentences(problem, result.warning);
    }
    deferredCleanUps.delete(taskId);
  }
  const { landed, warning } = await landingOf({ ...workplace, worktree }, result.rescueRef, effect);
  return { ...result, landed, warning: joinSentences(result.warning, warning) };
}

function recordResult(context: Context, taskId: TaskId, result: CleanUpResult): void {
  transact(context, (transaction) => {
    context.records.receipts.save(resultKey(taskId), result);
    const workplace = transaction.peek(taskId)?.workplace;
    if (workplace?.kind !== "worktree" || !result.rescueRef) return;
    transaction.update(taskId, { workplace: { ...workplace, rescueRef: result.rescueRef } });
  });
}

/** Removes the worktrees that were waiting for their last user to close. Returns what to say of their work. */
export async function releaseDeferred(context: Context): Promise<string | undefined> {
  const { deferredCleanUps } = context.records;
  const warnings: (string | undefined)[] = [];
  for (const ownerId of deferredCleanUps.taskIds()) {
    await folderLock.hold(ownerId, async () => {
      const effect = deferredCleanUps.get(ownerId);
      if (effect?.workplace.kind !== "worktree" || taskUsing(context, effect.workplace.worktree.path)) return;
      const result = await releaseFolder(context, ownerId, effect);
      recordResult(context, ownerId, result);
      warnings.push(result.warning && sentence("last_user_of_worktree", { task: ownerId, cause: result.warning }));
    });
  }
  return joinSentences(...warnings);
}

export async function cleanUp(context: Context, taskId: TaskId, effect: CleanUpEffect): Promise<void> {
  const { serverTaskId, sideShellIds = [] } = effect;
  for (const id of serverTaskId ? [serverTaskId, ...sideShellIds] : sideShellIds) {
    const { signal } = new AbortController();
    await context.notifier.until([id], () => !context.records.effects.next(id), { signal });
  }
  await endCommit(context, taskId);
  const result = await folderLock.hold(taskId, () => releaseFolder(context, taskId, effect));
  const leftover = await clearSandbox(context, taskId, effect);
  const warning = joinSentences(result.warning, leftover, await releaseDeferred(context));
  if (effect.isRemoval) {
    forgetFrames(context, taskId);
    await rm(join(context.paths.media, taskId), { recursive: true, force: true });
    await checkpointFolderOf(context, taskId).discard(new Git("/", effect.gitEnvironment));
  }
  recordResult(context, taskId, { ...result, warning });
}
