// Closing a task, which gives up its workspace, and putting that workspace back when the task goes on.

import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Call } from "../contract/handler.ts";
import { sentence } from "../contract/sentences/index.ts";
import { complete } from "../core/task/lifecycle.ts";
import type { Task, TaskId } from "../core/task/task.ts";
import type { Git } from "../git/git.ts";
import type { Environment } from "../helpers/environment.ts";
import { guardedFor } from "../processes/sandbox/confinement.ts";
import { endLeases, leaseWithHosts, releaseLane } from "../workspaces/leases.ts";
import { type Restore, restoreWorkspace, workspaceLock } from "../workspaces/make.ts";
import { addWarning, releaseEnvironmentOf, releaseResultOf, releaseWorkspace } from "../workspaces/release.ts";
import { type Context, findTask, type Transaction } from "./context.ts";
import { taskVariables } from "./environment.ts";
import { addTaskJob, type CloseJob, holderOfTask, taskLane } from "./records.ts";
import { forgetFrames } from "./runs/frame-log.ts";

const rescuePrefixOf = (taskId: TaskId): string => `refs/cockpit/rescue/${taskId}-`;
const rescueRefFor = ({ id, reports }: Task): string => rescuePrefixOf(id) + reports.latestSeq;

/** A task that was resumed and completed again may have several. */
export const rescueRefsOf = (git: Git, taskId: TaskId): Promise<string[]> =>
  git.lines("for-each-ref", "--format=%(refname)", `${rescuePrefixOf(taskId)}*`);

export const leaseWorkspace = (transaction: Transaction, id: TaskId): void =>
  leaseWithHosts(transaction.context, transaction.task(id).workspace, holderOfTask(id));

export function close(
  transaction: Transaction,
  taskId: TaskId,
  { keepWorktree, ...how }: { isRemoval: boolean; keepWorktree: boolean; landedTip?: string },
): void {
  const { records } = transaction.context;
  const own = records.tasks.inputs(taskId).environment ?? (process.env as Environment);
  transaction.apply(taskId, complete);
  const task = transaction.task(taskId);
  const { workspace } = task;
  const companionIds = [...stopServer(transaction, taskId), ...closeSideShells(transaction, taskId)];
  const environment = releaseEnvironmentOf(workspace, { ...guardedFor(workspace, own), ...taskVariables(task) });
  const request = { ...how, rescueRef: keepWorktree ? null : rescueRefFor(task), environment };
  addTaskJob(records, taskId, { kind: "close", request, companionIds });
}

/** Returns the server's task, if there was one. */
export function stopServer(transaction: Transaction, taskId: TaskId): TaskId[] {
  const server = transaction.peek(transaction.task(taskId).workspace.serverTaskId ?? "");
  if (!server) return [];
  transaction.context.records.workspaces.change(taskId, (workspace) => ({ ...workspace, serverTaskId: undefined }));
  if (server.phase.kind !== "completed") close(transaction, server.id, { isRemoval: false, keepWorktree: true });
  return [server.id];
}

/** Also those that were left, as what they put in the background may still run. */
export function closeSideShells(transaction: Transaction, taskId: TaskId): TaskId[] {
  const ids = transaction.context.records.tasks.childIds(taskId).filter((id) => transaction.peek(id)?.isSideShell);
  for (const id of ids) close(transaction, id, { isRemoval: false, keepWorktree: true });
  return ids;
}

/** It follows the jobs that end the task's processes, so its leases last as long as those do. */
export async function finishClosing(
  context: Context,
  taskId: TaskId,
  { request, companionIds }: CloseJob,
  signal: AbortSignal,
): Promise<void> {
  const { records, jobs } = context;
  const hostIds = endLeases(context, holderOfTask(taskId)).filter((id) => id !== taskId);
  const closingIds = records.workspaces
    .holdersOf(taskId)
    .filter(({ kind, id }) => kind === "task" && (records.tasks.get(id)?.phase.kind ?? "completed") === "completed")
    .map(({ id }) => id);
  await jobs.settled([...companionIds, ...closingIds].map(taskLane), signal);
  await releaseWorkspace(context, taskId, request);
  if (request.isRemoval) {
    forgetFrames(context, taskId);
    await rm(join(context.paths.media, taskId), { recursive: true, force: true });
  }
  await jobs.settled(hostIds.map(releaseLane), signal);
  for (const task of hostIds) {
    const cause = releaseResultOf(context, task).warning;
    addWarning(context, taskId, cause && sentence("last_user_of_worktree", { task, cause }));
  }
}

/** Waits for the task's jobs outside the lock, since closing it needs that too. */
export async function withFolderAtRest<Result>(
  { jobs, records }: Context,
  call: Call,
  id: TaskId,
  work: () => Promise<Result>,
): Promise<Result> {
  const lane = taskLane(id);
  for (;;) {
    await jobs.settled([lane], call.signal);
    const done = await workspaceLock.hold(id, async () =>
      records.jobs.isEmpty(lane) ? { result: await work() } : null,
    );
    if (done) return done.result;
  }
}

/** For a folder that is held at rest. `commit` must call `restore` in its transaction. */
export function restoreFolder<Result>(
  context: Context,
  id: TaskId,
  environment: Environment,
  commit: (restore: Restore) => Result,
): Promise<Result> {
  const task = findTask(context, id);
  return restoreWorkspace(context, task.workspace, { environment, rescueRef: rescueRefFor(task) }, commit);
}
