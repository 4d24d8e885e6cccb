// Putting a folder that Cockpit made back at the same path.

import { mkdir } from "node:fs/promises";
import type { Call } from "../contract/handler.ts";
import { sentence } from "../contract/sentences/index.ts";
import type { Worktree } from "../contract/views.ts";
import type { Task, TaskId } from "../core/task/task.ts";
import { targetCommits, targetOf } from "../git/branches.ts";
import { isFolder, requireFolder } from "../git/folders.ts";
import { Git } from "../git/git.ts";
import { applyRescue } from "../git/rescue.ts";
import { addWorktree, readRecipe } from "../git/worktrees.ts";
import type { Environment } from "../helpers/environment.ts";
import { joinSentences } from "../helpers/text.ts";
import { folderLock, rescueRefFor } from "../tasks/closing.ts";
import { gitEnvironmentOf, withUndo } from "../tasks/commit/undo-log.ts";
import type { Transaction } from "../tasks/context.ts";
import { findTask } from "../tasks/find.ts";
import type { Services } from "../tasks/services.ts";
import { rescueFromCheckpoint } from "./release.ts";

/** Records the restored folder, and returns any warning about it. */
type Restore = (transaction: Transaction) => string | undefined;

/** Waits for the task's stored effects outside the lock, since a clean-up among them needs it too. */
export async function withFolderAtRest<Result>(
  { supervisor, records }: Services,
  call: Call,
  id: TaskId,
  work: () => Promise<Result>,
): Promise<Result> {
  for (;;) {
    await supervisor.settled([id], call.signal);
    const done = await folderLock.hold(id, async () => (records.effects.next(id) ? null : { result: await work() }));
    if (done) return done.result;
  }
}

/** Where the branch is made again if it was deleted, which most often happens once it is merged. */
async function startPointOf(git: Git, worktree: Worktree): Promise<{ commit: string; warning?: string }> {
  const { branch, baseCommit } = worktree;
  if (await git.commitOf(`refs/heads/${branch}`)) return { commit: baseCommit };
  const [commit = baseCommit] = await targetCommits(git, worktree);
  const origin = commit === baseCommit ? "the task's first commit" : await targetOf(git, worktree);
  return { commit, warning: sentence("branch_restored", { branch, origin }) };
}

/** The ref with the work that the branch lacks. A worktree that was not removed by Cockpit has only its checkpoints. */
async function savedWorkOf(
  services: Services,
  { id, latestReportSeq }: Task,
  { worktree, rescueRef }: { worktree: Worktree; rescueRef: string | null },
  environment: Environment,
): Promise<{ ref: string | null; warning?: string }> {
  if (rescueRef) return { ref: rescueRef };
  const ref = rescueRefFor(id, latestReportSeq);
  if (!(await rescueFromCheckpoint(services, id, worktree, ref, environment))) return { ref: null };
  return { ref, warning: sentence("worktree_restored", { worktree: worktree.path }) };
}

/**
 * For a folder that is held at rest. `commit` must call `restore` in its transaction. A worktree is taken away again if
 * that transaction fails.
 */
export async function restoreFolder<Result>(
  services: Services,
  id: TaskId,
  environment: Environment,
  commit: (restore: Restore) => Result,
): Promise<Result> {
  const task = findTask(services, id);
  const { workplace, directory } = task;
  if (workplace.kind === "temporary") {
    const isMade = (await mkdir(directory, { recursive: true, mode: 0o700 })) !== undefined;
    return commit((transaction) => {
      transaction.update(id, { workplace: { kind: "temporary" } });
      return isMade && !workplace.wasEmpty ? sentence("temporary_folder_emptied", { worktree: directory }) : undefined;
    });
  }
  if (workplace.kind !== "worktree" || isFolder(workplace.worktree.path)) {
    requireFolder(directory, sentence("restore_folder"));
    return commit(() => void services.records.deferredCleanUps.delete(id));
  }
  const { worktree } = workplace;
  const repository = requireFolder(worktree.repository, "Restore that repository, then try again.");
  const recipe = task.sandbox?.recipe ?? readRecipe(repository);
  const git = new Git(worktree.repository, environment);
  const [start, saved] = [await startPointOf(git, worktree), await savedWorkOf(services, task, workplace, environment)];
  const leftover = { worktree, gitEnvironment: gitEnvironmentOf(environment), keepsBranch: true };
  return withUndo(services, { folders: [], worktree: leftover }, async (keep) => {
    const warnings = await addWorktree(git, { worktree, directory, recipe }, start.commit);
    const problem = saved.ref ? await applyRescue(git.in(worktree.path), saved.ref) : undefined;
    return commit((transaction) => {
      keep();
      services.records.deferredCleanUps.delete(id);
      transaction.update(id, { workplace: { ...workplace, pendingSetup: recipe.setup, rescueRef: null } });
      return joinSentences(start.warning, problem ?? saved.warning, ...warnings);
    });
  });
}

export const withFolderRestored = <Result>(
  services: Services,
  call: Call,
  id: TaskId,
  environment: Environment,
  commit: (restore: Restore) => Result,
): Promise<Result> => withFolderAtRest(services, call, id, () => restoreFolder(services, id, environment, commit));
