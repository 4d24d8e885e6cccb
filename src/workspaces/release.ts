// Taking a closed task's worktree away, and saying what became of its work.

import { join } from "node:path";
import { sentence } from "../contract/sentences/index.ts";
import type { Worktree } from "../contract/views.ts";
import type { OwnWorktree, Task, TaskId } from "../core/task/task.ts";
import { hasLanded, targetOf } from "../git/branches.ts";
import { isFolder } from "../git/folders.ts";
import { Git } from "../git/git.ts";
import { removeWorktree } from "../git/remove-worktree.ts";
import { rescue } from "../git/rescue.ts";
import { deleteBranch } from "../git/target.ts";
import type { Environment } from "../helpers/environment.ts";
import { messageOf } from "../helpers/errors.ts";
import { joinSentences, lastLines } from "../helpers/text.ts";
import { forgetScript, runScript } from "../processes/script.ts";
import { checkpointFolderOf, lastCheckpointOf, repositoryWith } from "../tasks/checkpoints/place.ts";
import { checkpointIn } from "../tasks/checkpoints/store.ts";
import type { Context } from "../tasks/context.ts";
import type { CleanUpEffect } from "../tasks/records.ts";
import { attemptCheckpoint } from "./checkpoints.ts";

const TEARDOWN_SECONDS = 5 * 60;

export interface CleanUpResult {
  rescueRef?: string;
  landed?: boolean;
  warning?: string;
}

export const taskUsing = ({ records: { tasks } }: Context, folder: string): Task | undefined =>
  tasks.listOpen({ under: folder, limit: 1 })[0] ?? tasks.listOpen({ repositoryUnder: folder, limit: 1 })[0];

/** Keeps the worktree's last state, and returns it with the branch that it is really on. */
export async function lastLookAt(
  context: Context,
  taskId: TaskId,
  worktree: Worktree,
  environment: Environment,
): Promise<Worktree> {
  const { tasks, history } = context.records;
  const task = tasks.get(taskId);
  if (!isFolder(worktree.path)) return task?.workplace.kind === "worktree" ? task.workplace.worktree : worktree;
  if (task) history.saveLatest(taskId, await attemptCheckpoint(context, task, environment));
  return { ...worktree, branch: (await new Git(worktree.path, environment).branch()) ?? worktree.branch };
}

/** For a worktree whose folder was deleted behind Cockpit's back. Returns whether the ref holds any work. */
export async function rescueFromCheckpoint(
  context: Context,
  taskId: TaskId,
  { branch }: Worktree,
  rescueRef: string,
  environment: Environment,
): Promise<boolean> {
  const last = lastCheckpointOf(context, taskId);
  if (!last) return false;
  const repository = await repositoryWith(context, taskId, last, environment);
  const isUnchanged = last.tree === (await repository.git.treeOf(last.head ?? repository.emptyTree));
  // If the branch has moved on or was deleted since, that was done on purpose.
  if (isUnchanged && last.branch !== null) return false;
  return rescue(repository, last, branch, rescueRef);
}

/** What the copies and the set-up had made when the task began. */
async function expendableIn(context: Context, taskId: TaskId): Promise<Set<string>> {
  const start = checkpointIn(context.records.history.turn(taskId, 0)?.after);
  return start ? checkpointFolderOf(context, taskId).unstoredIn(start) : new Set();
}

export async function takeWorktreeAway(
  context: Context,
  taskId: TaskId,
  worktree: Worktree,
  rescueRef: string,
  environment: Environment,
): Promise<CleanUpResult> {
  const git = new Git(worktree.path, environment);
  try {
    const removal = await removeWorktree(git, worktree, rescueRef, await expendableIn(context, taskId));
    return { rescueRef: removal.rescueRef, warning: joinSentences(...removal.warnings) };
  } catch (error) {
    return { warning: sentence("worktree_stays", { folder: worktree.path, detail: messageOf(error) }) };
  }
}

/** Returns a warning if it fails. The worktree goes all the same, as its work is saved. */
export async function tearDown(
  { paths }: Context,
  taskId: TaskId,
  { path: directory }: Worktree,
  { teardown }: CleanUpEffect,
): Promise<string | undefined> {
  if (!teardown || !isFolder(directory)) return undefined;
  const folder = join(paths.scripts, `teardown-${taskId}`);
  const script = { ...teardown, folder, directory, seconds: TEARDOWN_SECONDS, sparesLeftovers: false };
  const { problem, output } = await runScript(paths, script, new AbortController().signal);
  await forgetScript(folder);
  return problem ? sentence("teardown_failed", { how: problem, detail: lastLines(output.trim(), 5) }) : undefined;
}

/** Work has landed when nothing is uncommitted, and its commits have. Deletes a landed branch if that was asked for. */
export async function landingOf(
  { worktree, landed, madeBranch }: OwnWorktree,
  rescueRef: string | undefined,
  { gitEnvironment, landedTip }: CleanUpEffect,
): Promise<CleanUpResult> {
  const { path, branch, repository } = worktree;
  const git = new Git(repository, gitEnvironment).withoutHooks();
  const isThere = isFolder(path);
  const tip = await (isThere ? git.in(path).commitOf("HEAD") : git.commitOf(`refs/heads/${branch}`));
  if (!tip) return landedTip ? { landed: !rescueRef } : {};
  const isDirty = isThere && (await git.in(path).ask("status", "--porcelain", "--untracked-files=normal")) !== "";
  const isMerged = await hasLanded(git, worktree, tip, landed?.tip);
  if (landedTip && branch === madeBranch) await deleteBranch(git, branch, landedTip);
  const reasons = [
    ...(isMerged
      ? []
      : [sentence("commits_not_landed", { branch, target: (await targetOf(git, worktree)) ?? "its target" })]),
    ...(rescueRef ? [sentence("work_rescued", { ref: rescueRef })] : []),
    ...(isDirty ? [sentence("work_uncommitted", { worktree: path })] : []),
  ];
  return reasons.length === 0
    ? { landed: true }
    : { landed: false, warning: sentence("not_landed", { unlanded: reasons.join(", and ") }) };
}
