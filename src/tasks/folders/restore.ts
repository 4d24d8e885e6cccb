// Putting a folder that Cockpit made back at the same path.

import { mkdir } from "node:fs/promises";
import type { Call } from "../../contract/handler.ts";
import type { TaskId } from "../../core/task.ts";
import type { Environment } from "../../helpers/environment.ts";
import { isFolder, requireFolder } from "../../workspace/folders.ts";
import { Git } from "../../workspace/git.ts";
import { addWorktree, applyRescue, readRecipe } from "../../workspace/worktrees.ts";
import { gitEnvironmentOf, withUndo } from "../commit/undo-log.ts";
import type { Transaction } from "../context.ts";
import { findTask } from "../find.ts";
import type { Services } from "../services.ts";
import { folderLock } from "./clean-up.ts";

/** Records the restored folder, and returns any warning about it. */
type Restore = (transaction: Transaction) => string | undefined;

/** Waits for the task's stored effects outside the lock, since a clean-up among them needs it too. */
async function withFolderAtRest<Result>(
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

/** `commit` must call `restore` in its transaction. A worktree is taken away again if that never happens. */
export function withFolderRestored<Result>(
  services: Services,
  call: Call,
  id: TaskId,
  environment: Environment,
  commit: (restore: Restore) => Result,
): Promise<Result> {
  return withFolderAtRest(services, call, id, async () => {
    const { workplace, directory } = findTask(services, id);
    if (workplace.kind === "temporary") await mkdir(directory, { recursive: true, mode: 0o700 });
    if (workplace.kind !== "worktree" || isFolder(workplace.worktree.path)) {
      requireFolder(directory, "Restore it, then try again.");
      return commit(() => undefined);
    }
    const { worktree, rescueRef } = workplace;
    const recipe = readRecipe(requireFolder(worktree.repository, "Restore that repository, then try again."));
    const git = new Git(worktree.path, environment);
    const leftover = { worktree, gitEnvironment: gitEnvironmentOf(environment), keepsBranch: true } as const;
    return withUndo(services, { folders: [], worktree: leftover }, async (keep) => {
      await addWorktree(git, { worktree, directory, recipe }, worktree.baseCommit);
      const warning = rescueRef ? await applyRescue(git, rescueRef) : undefined;
      return commit((transaction) => {
        keep();
        transaction.update(id, { workplace: { ...workplace, pendingSetup: recipe.setup, rescueRef: null } });
        return warning;
      });
    });
  });
}
