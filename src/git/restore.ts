// Putting stored files back on the disk, without ever deleting or overwriting anything that is not stored.

import { readdirSync, rmdirSync } from "node:fs";
import { chmod, rename, rm, writeFile } from "node:fs/promises";
import { posix } from "node:path";
import { withRetries } from "./git.ts";
import { type Checkout, entryAt, isFileOrLink, onDisk, parentsOf, type RawPath, shown } from "./plumbing/checkout.ts";
import { copyEntry, idOfBytes } from "./plumbing/disk.ts";
import { copyIntoRepository, hashFiles, withScratchIndex } from "./plumbing/objects.ts";
import {
  changesBetween,
  isSubmodule,
  objectIdsOf,
  outcomeOf,
  type PathChange,
  type Version,
  type Versions,
  versionsIn,
  writeIndex,
} from "./plumbing/trees.ts";

function* filesAt(top: string, path: RawPath): Generator<RawPath> {
  const entry = entryAt(top, path);
  if (entry?.isDirectory()) {
    for (const name of readdirSync(onDisk(top, path), "latin1")) yield* filesAt(top, `${path}/${name}`);
  } else if (entry) {
    yield path;
  }
}

const fileAbove = (top: string, path: RawPath): RawPath | undefined =>
  parentsOf(path).find((parent) => entryAt(top, parent)?.isDirectory() === false);

/** The name under which the disk lists a file. Where it ignores case, that may differ from the one that was asked for. */
function listedName(top: string, path: RawPath): RawPath {
  return path.split("/").reduce((folder, name) => {
    const names = readdirSync(onDisk(top, folder), "latin1");
    const isAlike = (other: string): boolean => shown(other).toLowerCase() === shown(name).toLowerCase();
    return posix.join(folder, names.includes(name) ? name : (names.find(isAlike) ?? name));
  }, "");
}

/** The first file that is in the way of writing one at `path`, apart from those in `going`. */
export function obstacleTo(top: string, path: RawPath, going: Set<RawPath>): RawPath | undefined {
  const above = fileAbove(top, path);
  for (const file of above ? [above] : filesAt(top, path))
    if (!going.has(file) && !going.has(listedName(top, file))) return file;
  return undefined;
}

export const isOfSubmodule = ({ before, after }: PathChange): boolean => isSubmodule(before) || isSubmodule(after);

function removeEmptyParents(top: string, path: RawPath): void {
  try {
    for (const parent of parentsOf(path).reverse()) rmdirSync(onDisk(top, parent));
  } catch {
    // The first folder that still holds something ends the climb.
  }
}

/** Git makes a file before it fills it, so that is what it leaves if it is killed in between. */
export const isLeftEmpty = (top: string, { path, after }: PathChange): boolean =>
  after !== null && entryAt(top, path)?.size === 0;

export interface ExactFile {
  /** Git's id for its bytes. */
  id: string;
  permissions: number;
  /** Holds those bytes, if no object of git's does. */
  copy?: string;
}

export type ExactFiles = Map<RawPath, ExactFile>;

/** `use` gets a folder with these files as a checkout would write them. */
export const withCheckedOut = <Result>(
  checkout: Checkout,
  versions: Versions,
  use: (folder: string) => Promise<Result>,
) =>
  withScratchIndex<Result>(checkout.git, async (staging, index) => {
    const folder = `${index}-files`;
    await writeIndex(staging, checkout, versions);
    if (versions.size > 0) await staging.run("checkout-index", "--all", "--force", `--prefix=${folder}/`);
    return use(folder);
  });

const DRAFT = ".cockpit-draft";

/** The file is made beside its place, so that the place holds the old one or all of the new one. */
async function writeOver(checkout: Checkout, path: RawPath, source: Buffer | string, exact?: ExactFile): Promise<void> {
  const { git } = checkout;
  const [file, draft] = [onDisk(git.folder, path), onDisk(git.folder, posix.join(posix.dirname(path), DRAFT))];
  git.makeFolder(onDisk(git.folder, posix.dirname(path)));
  await rm(draft, { force: true });
  try {
    const isConverted = exact && !exact.copy && (await idOfBytes(checkout, source)) !== exact.id;
    if (isConverted) await writeFile(draft, await git.bytes(["cat-file", "blob", exact.id]), { flag: "wx" });
    else await copyEntry(source, draft);
    if (exact) await chmod(draft, exact.permissions);
    // A folder that is still there has no file in it.
    if (entryAt(git.folder, path)?.isDirectory()) await rm(file, { recursive: true });
    await rename(draft, file);
  } finally {
    await rm(draft, { force: true });
  }
}

/** What git makes of each file that is there. One that it cannot read is there with no version. */
async function presentVersions(checkout: Checkout, changes: PathChange[]): Promise<Map<RawPath, Version | undefined>> {
  const top = checkout.git.folder;
  const present = changes.filter(({ path }) => !fileAbove(top, path) && isFileOrLink(entryAt(top, path)));
  const expected = new Map(present.map(({ path, before }) => [path, before]));
  const found = await hashFiles(checkout, [...expected.keys()], expected);
  return new Map(present.map(({ path }) => [path, found.get(path)]));
}

/**
 * Safe to repeat. Returns the paths that it left alone, because they no longer hold their `before`. It touches nothing
 * until git has produced every file.
 */
export async function restoreFiles(
  checkout: Checkout,
  wanted: PathChange[],
  exactFiles: ExactFiles = new Map(),
): Promise<RawPath[]> {
  const top = checkout.git.folder;
  const changes = wanted.filter((change) => !isOfSubmodule(change));
  const [deleted, written] = [changes.filter(({ after }) => !after), changes.filter(({ after }) => after)];
  // Apart, and with the deletions first, as two of these names may be one file on a disk that ignores case.
  const [toDelete, toReplace] = await Promise.all([
    presentVersions(checkout, deleted),
    presentVersions(checkout, written),
  ]);
  const fromGit = outcomeOf(written.filter(({ path }) => !exactFiles.get(path)?.copy));
  return withCheckedOut(checkout, fromGit, async (folder) => {
    const skipped: RawPath[] = [];
    for (const { path, before } of deleted) {
      if (toDelete.get(path) === before) await rm(onDisk(top, path), { force: true });
      else if (toDelete.has(path)) skipped.push(path);
      if (!fileAbove(top, path)) removeEmptyParents(top, path);
    }
    for (const change of written) {
      const { path, before, after } = change;
      const isThere = toReplace.has(path) && entryAt(top, path) !== null;
      if (isThere && toReplace.get(path) === after) continue;
      const isFree = isThere
        ? toReplace.get(path) === before || isLeftEmpty(top, change)
        : !obstacleTo(top, path, new Set());
      const exact = exactFiles.get(path);
      if (isFree) await writeOver(checkout, path, exact?.copy ?? onDisk(folder, path), exact);
      else skipped.push(path);
    }
    return skipped;
  });
}

interface Restaging {
  /** What the index holds now. */
  from: string;
  to: string;
  conflicts: RawPath[];
  isLeftAlone?: (path: RawPath) => boolean;
}

/** Makes the index hold another tree, and so closes its conflicts. Safe to repeat. */
export async function restage(checkout: Checkout, { from, to, conflicts, isLeftAlone }: Restaging): Promise<void> {
  const versions = outcomeOf(await changesBetween(checkout, from, to));
  if (conflicts.length > 0) {
    const wanted = await versionsIn(checkout, to);
    for (const path of conflicts) versions.set(path, wanted.get(path) ?? null);
  }
  for (const path of versions.keys()) if (isLeftAlone?.(path)) versions.delete(path);
  if (versions.size === 0) return;
  const git = checkout.usersGit.withoutHooks();
  await copyIntoRepository(checkout, objectIdsOf(versions.values()));
  await withRetries(() => writeIndex(git, checkout, versions));
  // Some git commands take an entry without file times for a changed file.
  await git.ask("update-index", "-q", "--unmerged", "--refresh");
}
