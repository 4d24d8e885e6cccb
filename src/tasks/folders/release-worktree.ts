// Taking a closed task's worktree away, and saying what became of its work.
import type { Worktree } from "../../contract/views.ts";
import type { Task, TaskId } from "../../core/task.ts";
import type { Environment } from "../../helpers/environment.ts";
import { messageOf } from "../../helpers/errors.ts";
import { joinSentences } from "../../helpers/text.ts";
import { isInTarget, targetOf } from "../../workspace/branches.ts";
import { isFolder } from "../../workspace/folders.ts";
import { Git } from "../../workspace/git.ts";
import { removeWorktree } from "../../workspace/remove-worktree.ts";
import { rescue } from "../../workspace/rescue.ts";
import { checkpointFolderOf, repositoryWith } from "../checkpoints/place.ts";
import { checkpointIn } from "../checkpoints/store.ts";
import { attemptCheckpoint } from "../checkpoints/take.ts";
import type { Context } from "../context.ts";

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
  const last = checkpointIn(context.records.history.latest(taskId));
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
    return { warning: `${worktree.path} stays, because it could not be removed safely: ${messageOf(error)}` };
  }
}

/** Work has landed when nothing is uncommitted, and the branch is in its target. */
export async function landingOf(
  worktree: Worktree,
  rescueRef: string | undefined,
  environment: Environment,
): Promise<CleanUpResult> {
  const { path, branch, repository, baseCommit } = worktree;
  const git = new Git(repository, environment).withoutHooks();
  const isThere = isFolder(path);
  const tip = await (isThere ? git.in(path).commitOf("HEAD") : git.commitOf(`refs/heads/${branch}`));
  if (!tip) return {};
  const isDirty = isThere && (await git.in(path).ask("status", "--porcelain", "--untracked-files=normal")) !== "";
  const isMerged = tip === baseCommit || (await isInTarget(git, worktree, tip));
  const reasons = [
    ...(isMerged ? [] : [`${branch} has commits that ${(await targetOf(git, worktree)) ?? "its target"} lacks`]),
    ...(rescueRef ? [`uncommitted work is saved in ${rescueRef}`] : []),
    ...(isDirty ? [`${path} has uncommitted work`] : []),
  ];
  return reasons.length === 0
    ? { landed: true }
    : { landed: false, warning: `The work has not landed: ${reasons.join(", and ")}.` };
}
