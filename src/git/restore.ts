// Putting stored files back on the disk, without ever deleting or overwriting anything that is not stored.
import { readdirSync, rmdirSync, rmSync } from "node:fs";
import { withRetries } from "./git.ts";
import { type Checkout, entryAt, isFileOrLink, onDisk, parentsOf, type RawPath } from "./plumbing/checkout.ts";
import { copyIntoRepository, hashFiles, withScratchIndex } from "./plumbing/objects.ts";
import {
  changesBetween,
  isSubmodule,
  objectIdsOf,
  outcomeOf,
  type PathChange,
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

/** The first file that is in the way of writing one at `path`, apart from those in `going`. */
export function obstacleTo(top: string, path: RawPath, going: Set<RawPath>): RawPath | undefined {
  const above = fileAbove(top, path);
  for (const file of above ? [above] : filesAt(top, path)) if (!going.has(file)) return file;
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

/** Safe to repeat. Returns the paths that it left alone, because they no longer hold their `before`. */
export async function restoreFiles(checkout: Checkout, wanted: PathChange[]): Promise<RawPath[]> {
  const top = checkout.git.folder;
  const changes = wanted.filter((change) => !isOfSubmodule(change));
  const present = changes.filter(({ path }) => !fileAbove(top, path) && isFileOrLink(entryAt(top, path)));
  const expected = new Map(present.map(({ path, before }) => [path, before]));
  const found = await hashFiles(checkout, [...expected.keys()], expected);
  const isDone = ({ path, after }: PathChange): boolean => (after ? found.get(path) === after : !expected.has(path));
  const replaced = present.filter(
    (change) => found.get(change.path) === change.before || (isLeftEmpty(top, change) && !isDone(change)),
  );
  for (const { path } of replaced) rmSync(onDisk(top, path), { force: true });

  const remaining = changes.filter((change) => !isDone(change));
  const blocked = new Set(remaining.filter(({ path }) => obstacleTo(top, path, new Set())));
  const written = remaining.filter((change) => change.after && !blocked.has(change));
  // Whatever is still there is a folder with no file in it.
  for (const { path } of written) rmSync(onDisk(top, path), { recursive: true, force: true });
  await withScratchIndex(checkout.git, async (staging) => {
    await writeIndex(staging, checkout, outcomeOf(written));
    await staging.run("checkout-index", "--all");
  });
  for (const { path, after } of changes) if (!after && !fileAbove(top, path)) removeEmptyParents(top, path);
  return [...blocked].map(({ path }) => path);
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
