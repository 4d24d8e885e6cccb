// Files that a command makes before its commit. They are undone if it fails, or if the daemon dies first.
import { rm, rmdir } from "node:fs/promises";
import { dirname } from "node:path";
import type { Worktree } from "../../contract/views.ts";
import { Git } from "../../git/git.ts";
import { GUARD_VARIABLE } from "../../git/git-guard.ts";
import { removeOldScratchFolders } from "../../git/plumbing/objects.ts";
import { discardWorktree } from "../../git/worktrees.ts";
import type { Environment } from "../../helpers/environment.ts";
import { UMASK_VARIABLE } from "../../helpers/umask.ts";
import type { Context } from "../context.ts";

export interface Leftovers {
  folders: string[];
  worktree?: { worktree: Worktree; gitEnvironment: Environment; keepsBranch?: boolean };
}

/** Enough to find git and its configuration, and no secret. */
export const gitEnvironmentOf = (environment: Environment): Environment =>
  Object.fromEntries(
    Object.entries(environment).filter(
      ([name]) =>
        /^(PATH|HOME|XDG_CONFIG_HOME|GIT_CONFIG_GLOBAL)$/.test(name) || [GUARD_VARIABLE, UMASK_VARIABLE].includes(name),
    ),
  );

const forget = ({ records }: Context, id: number): void =>
  records.database.run("DELETE FROM preparations WHERE id = ?", id);

async function undo(context: Context, id: number, { folders, worktree }: Leftovers): Promise<void> {
  try {
    if (worktree) await discardWorktree(new Git("/", worktree.gitEnvironment), worktree.worktree, worktree.keepsBranch);
    for (const folder of folders) {
      await rm(folder, { recursive: true, force: true });
      // A task's media folder goes too, unless it holds earlier files.
      if (dirname(dirname(folder)) === context.paths.media) await rmdir(dirname(folder)).catch(() => {});
    }
    forget(context, id);
  } catch (error) {
    context.log.error("Could not undo an unfinished command; the next start tries again", error);
  }
}

/** `work` must call `keep` inside the transaction that commits the command. */
export async function withUndo<Result>(
  context: Context,
  leftovers: Leftovers,
  work: (keep: () => void) => Promise<Result>,
): Promise<Result> {
  if (leftovers.folders.length === 0 && !leftovers.worktree) return work(() => {});
  const sql = "INSERT INTO preparations VALUES (NULL, ?) RETURNING id";
  const [id = 0] = context.records.database.column<number>(sql, JSON.stringify(leftovers));
  try {
    return await work(() => forget(context, id));
  } catch (error) {
    await undo(context, id, leftovers);
    throw error;
  }
}

export async function undoUnfinished(context: Context): Promise<void> {
  const rows = context.records.database.all<{ id: number; body: string }>("SELECT id, body FROM preparations");
  if (rows.length > 0) context.log.info(`Undoing the files of ${rows.length} commands that never committed`);
  for (const { id, body } of rows) await undo(context, id, JSON.parse(body));
  await removeOldScratchFolders();
}
