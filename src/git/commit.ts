// Committing a task's work. The user's index changes only once the commit is made.

import { existsSync } from "node:fs";
import { cp } from "node:fs/promises";
import { join } from "node:path";
import { errorFor, type Said, saidOf, sentence } from "../contract/sentences/index.ts";
import { KeyedLock } from "../helpers/concurrency.ts";
import { type FileState, type Files, leftOutWarning, readFiles } from "./files.ts";
import type { Git } from "./git.ts";
import { refuseUnresolved } from "./merge.ts";
import { type Checkout, covers, listed, openCheckout, type RawPath } from "./plumbing/checkout.ts";
import { copyIntoRepository, withScratchIndex, withScratchObjects } from "./plumbing/objects.ts";
import { changesBetween, objectIdsOf, outcomeOf, pathsBetween, type Versions, writeIndex } from "./plumbing/trees.ts";
import { restage } from "./restore.ts";

/** Lets only one commit or rewind at a time work in a checkout. The key is its top folder. */
export const checkoutLock = new KeyedLock();

export interface Committed {
  branch: string | null;
  commit: string;
  committed: boolean;
  warnings: (Said | undefined)[];
}

interface EarlierWork {
  /** What the user had changed before the task began, and nobody has since. */
  untouched: Set<RawPath>;
  /** What the user had changed, and the task too. */
  shared: Set<RawPath>;
}

async function earlierWork(checkout: Checkout, start: FileState | null, now: Files): Promise<EarlierWork> {
  if (!start) return { untouched: new Set(), shared: new Set() };
  const base = start.head ?? checkout.emptyTree;
  const edited = await pathsBetween(checkout, base, start.tree);
  const earlier = [...edited, ...(await pathsBetween(checkout, base, start.stagedTree))];
  const since = new Set(await pathsBetween(checkout, start.tree, now.tree));
  const neverStored = start.leftOut.filter(({ why }) => why !== "submodule").map(({ path }) => path);
  return {
    untouched: new Set([...earlier.filter((path) => !since.has(path)), ...neverStored]),
    shared: new Set(earlier.filter((path) => since.has(path))),
  };
}

/** Runs `git commit`, with the user's hooks and signing, on an index that holds HEAD and these versions. */
async function commitVersions(checkout: Checkout, versions: Versions, files: Files, message: string): Promise<void> {
  await copyIntoRepository(checkout, objectIdsOf(versions.values()));
  await withScratchIndex(await checkout.usersGit.withIdentity(), async (author, index) => {
    // A copy keeps the file times and the marks of a sparse checkout.
    const realIndex = join(checkout.gitFolder, "index");
    if (existsSync(realIndex)) await cp(realIndex, index, { preserveTimestamps: true });
    const isAsHead = files.stagedTree === files.headTree && files.status.conflicts.length === 0;
    if (!isAsHead) await author.withoutHooks().run("read-tree", "--reset", "-i", files.headTree);
    await writeIndex(author.withoutHooks(), checkout, versions);
    await author.output(["commit", "--quiet", "--file=-"], message);
  });
}

/** Returns a warning if it fails, as the commit stands all the same. */
async function updateIndex(
  checkout: Checkout,
  files: Files,
  commit: string,
  kept: Set<RawPath>,
): Promise<Said | undefined> {
  try {
    const conflicts = files.status.conflicts.map(({ path }) => path);
    await restage(checkout, { from: files.stagedTree, to: commit, conflicts, isLeftAlone: (path) => kept.has(path) });
    return undefined;
  } catch (error) {
    return sentence("index_behind", { detail: saidOf(error) });
  }
}

interface Selection {
  /** What a commit would change. */
  versions: Versions;
  /** The user's earlier work, which stays as it is, staged or not. */
  kept: Set<RawPath>;
  warnings: (Said | undefined)[];
}

/** `start` is given for a folder that the user shares with the task. */
export async function selectWork(checkout: Checkout, files: Files, start: FileState | null): Promise<Selection> {
  const { staged, conflicts } = files.status;
  const { untouched, shared } = await earlierWork(checkout, start, files);
  // Whoever began a merge, its commit must hold all that it brought.
  const ofMerge = new Set(files.operation === "merge" ? [...staged.keys(), ...conflicts.map(({ path }) => path)] : []);
  const kept = new Set([...untouched].filter((path) => !ofMerge.has(path)));
  const changes = (await changesBetween(checkout, files.headTree, files.tree)).filter(
    ({ path }) => !covers(kept, path),
  );
  const versions = outcomeOf(changes);
  const skipped = files.overlooked.filter((path) => !staged.has(path) && versions.delete(path));
  const mixed = [...shared].filter((path) => versions.has(path));
  const warnings = [
    mixed.length > 0 ? sentence("committed_whole", { files: listed(mixed) }) : undefined,
    skipped.length > 0 ? sentence("overlooked_by_git", { files: listed(skipped) }) : undefined,
    leftOutWarning(sentence("not_committed"), files.leftOut),
  ];
  return { versions, kept, warnings };
}

export async function commitFiles(
  checkout: Checkout,
  files: Files,
  message: string,
  start: FileState | null = null,
): Promise<Committed> {
  await refuseUnresolved(checkout, files);
  const { versions, kept, warnings } = await selectWork(checkout, files, start);
  const committed = versions.size > 0 || files.operation === "merge";
  if (committed) await commitVersions(checkout, versions, files, message);
  const commit = await checkout.git.commitOf("HEAD");
  if (!commit) {
    throw errorFor("invalid_task_state", "nothing_to_commit", { worktree: checkout.git.folder });
  }
  warnings.push(await updateIndex(checkout, files, commit, kept));
  return { branch: files.branch, commit, committed, warnings };
}

/** Commits every change, for a checkout that holds none of the user's own work. */
export async function commitEverything(git: Git, message: string): Promise<Committed> {
  return withScratchObjects(await openCheckout(git), async (scratch) =>
    commitFiles(scratch, await readFiles(scratch, { includesLargeFiles: true }), message),
  );
}
