// Folders of media that a command makes before its commit. They are undone if it fails, or if the daemon dies first.

import { rm, rmdir } from "node:fs/promises";
import { dirname } from "node:path";
import { removeOldScratchFolders } from "../../git/plumbing/objects.ts";
import { undoHalfMade } from "../../workspaces/make.ts";
import type { Context } from "../context.ts";

const forget = ({ records }: Context, id: number): void =>
  records.database.run("DELETE FROM preparations WHERE id = ?", id);

async function undo(context: Context, id: number, folders: string[]): Promise<void> {
  try {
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
  folders: string[],
  work: (keep: () => void) => Promise<Result>,
): Promise<Result> {
  if (folders.length === 0) return work(() => {});
  const sql = "INSERT INTO preparations VALUES (NULL, ?) RETURNING id";
  const [id = 0] = context.records.database.column<number>(sql, JSON.stringify(folders));
  try {
    return await work(() => forget(context, id));
  } catch (error) {
    await undo(context, id, folders);
    throw error;
  }
}

export async function undoUnfinished(context: Context): Promise<void> {
  const rows = context.records.database.all<{ id: number; body: string }>("SELECT id, body FROM preparations");
  if (rows.length > 0) context.log.info(`Undoing the files of ${rows.length} commands that never committed`);
  for (const { id, body } of rows) await undo(context, id, JSON.parse(body));
  await undoHalfMade(context);
  await removeOldScratchFolders();
}
