// Returning kept files to a worktree that has been made again.

import { chmod, rm } from "node:fs/promises";
import { join } from "node:path";
import { sentence } from "../contract/sentences/index.ts";
import { joinSentences, type Said, saidOf } from "../contract/sentences/said.ts";
import type { Kept } from "../contract/views.ts";
import type { WorktreeWorkspace } from "../core/workspace/workspace.ts";
import { type Files, uncommittedTreeOf } from "../git/files.ts";
import { type Checkout, joinedByNul, listed, onDisk, type RawPath } from "../git/plumbing/checkout.ts";
import { listFiles, lookAt, stampOf } from "../git/plumbing/disk.ts";
import { type Versions, versionsIn } from "../git/plumbing/trees.ts";
import { deleteFolder } from "../git/remove-worktree.ts";
import { replaceFile } from "../git/restore.ts";
import type { Environment } from "../helpers/environment.ts";
import { stampsOf } from "./byproducts.ts";
import { checkoutOf, withPresentFiles } from "./checkpoints.ts";
import { duplicate, type KeptSet, makeParents, namesFor, setsOf } from "./kept.ts";
import type { WorkspaceContext } from "./store.ts";

/** Returns the paths that stay in the set, as something newer is in their place. Safe to repeat. */
async function moveBack(
  folder: string,
  top: string,
  set: KeptSet,
  inGit: Versions,
  stamps: Map<RawPath, string>,
): Promise<RawPath[]> {
  /** Deletes what the set-up made there. False if anything else is left. */
  async function clear(path: RawPath): Promise<boolean> {
    const files = [...(await listFiles(top, [path])).files];
    const made = files.filter(([file, entry]) => stamps.get(file) === stampOf(entry));
    for (const [file] of made) await rm(onDisk(top, file));
    return made.length === files.length;
  }
  // A repository comes back whole, and must not be mixed with a fresh clone.
  for (const path of set.repositories) if (await lookAt(folder, path)) await clear(path);
  const [made, left] = [new Set<RawPath>(), [] as RawPath[]];
  for (const path of set.folders) if (await lookAt(folder, path)) await makeParents(folder, top, `${path}/`, made);
  const permissions = new Map(set.permissions);
  for (const [path, version] of set.files) {
    if (!(await lookAt(folder, path))) continue;
    const isCurrent = (inGit.get(path) ?? null) === version && (await makeParents(folder, top, path, made));
    if (isCurrent && (version !== null || (await clear(path)))) {
      await replaceFile(top, path, (draft) => duplicate(onDisk(folder, path), draft, true));
      const mode = permissions.get(path);
      if (mode !== undefined) await chmod(onDisk(top, path), mode);
      await rm(onDisk(folder, path));
    } else {
      left.push(path);
    }
  }
  return left;
}

/** Returns a warning if some stay where they are. */
export async function putKeptFilesBack(
  context: WorkspaceContext,
  workspace: WorktreeWorkspace,
  environment: Environment,
): Promise<Said | undefined> {
  const { database, workspaces } = context.records;
  const { id, worktree } = workspace;
  const { count, waiting } = setsOf(context, id);
  if (waiting.length === 0) return undefined;
  const stamps = stampsOf(context, id);

  const read = async (scratch: Checkout, files: Files): Promise<Versions> =>
    versionsIn(scratch, await uncommittedTreeOf(scratch, files));
  const warnings: Said[] = [];
  let kept: Kept | undefined;
  // The newest goes first, and then keeps older ones from replacing its files.
  for (const set of waiting.toReversed()) {
    const folder = join(context.paths.kept, set.name);
    try {
      const checkout = await checkoutOf(workspace, environment);
      const inGit = await withPresentFiles(context, workspace, checkout, read, {
        isUnbounded: true,
      });
      const { git } = checkout;
      for (const [path, flag] of set.overlooked.filter(([one]) => inGit.has(one)))
        await git.raw(["update-index", flag, "-z", "--stdin"], joinedByNul([path]));
      const left = await moveBack(folder, worktree.path, set, inGit, stamps);
      if (left.length > 0) {
        kept = { keptFiles: namesFor(left), keptIn: folder };
        warnings.push(sentence("kept_files_displaced", { folder, files: listed(left) }));
      } else {
        await deleteFolder(folder);
      }
    } catch (error) {
      warnings.push(sentence("kept_files_stay", { folder, detail: saidOf(error) }));
    }
  }
  database.transaction(() => {
    workspaces.saveNote(id, "kept", { count, waiting: [] });
    workspaces.change(id, (present) => ({ ...present, kept }));
  });
  return joinSentences(...warnings) || undefined;
}
