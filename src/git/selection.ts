// What a commit holds of the changes in a checkout, which the user may share with the task.

import { renamesIn } from "./diff.ts";
import { type FileState, type Files, ownTreeOf, unstoredOf } from "./files.ts";
import { type Checkout, covers, entryAt, type RawPath } from "./plumbing/checkout.ts";
import { mergeVersions } from "./plumbing/three-way.ts";
import {
  changesBetween,
  outcomeOf,
  type PathChange,
  pathsBetween,
  reversed,
  type Version,
  type Versions,
} from "./plumbing/trees.ts";

export interface CommitSelection {
  /** What a commit would change. */
  versions: Versions;
  /** The user's earlier work, which stays as it is, staged or not. */
  kept: Set<RawPath>;
  /** Files of which the task's lines are committed, with the user's staged lines on top. */
  stillStaged: Versions;
  /** Files in which the task's lines cannot be told from the user's. `versions` has them whole. */
  entangled: RawPath[];
}

/** Commits that the user has taken back since the task began count as their earlier work too. */
async function earlierBase({ git, emptyTree }: Checkout, start: FileState, now: Files): Promise<string> {
  if (!start.head || !now.head || start.head === now.head) return start.head ?? emptyTree;
  return (await git.ask("merge-base", start.head, now.head)) ?? start.head;
}

/** HEAD's version with only the task's lines. `users` is the change from before the task began. */
async function withoutEarlier(
  checkout: Checkout,
  users: PathChange,
  head: Version,
  after: Version,
): Promise<Version | undefined> {
  if (after === null) return null;
  // By now HEAD may have the user's change, or some of the task's.
  const withUsers = await mergeVersions(checkout, head, users.before, users.after);
  return mergeVersions(checkout, after, withUsers === undefined ? users.after : withUsers, head);
}

/** `start` is how a shared folder stood when the task began. The files in `whole` are taken with the user's lines. */
export async function selectWork(
  checkout: Checkout,
  files: Files,
  start: FileState | null,
  whole = new Set<RawPath>(),
): Promise<CommitSelection> {
  const changes = await changesBetween(checkout, files.headTree, ownTreeOf(files));
  const selection: CommitSelection = {
    versions: outcomeOf(changes),
    kept: new Set(),
    stillStaged: new Map(),
    entangled: [],
  };
  if (!start) return selection;
  const { versions, kept, stillStaged, entangled } = selection;
  const { staged, conflicts } = files.status;
  // Whoever began a merge, its commit must hold all that it brought.
  const ofMerge = files.operation === "merge" ? [...staged.keys(), ...conflicts.map(({ path }) => path)] : [];
  const taken = new Set([...whole, ...ofMerge]);
  const base = await earlierBase(checkout, start, files);
  const earlier = new Map((await changesBetween(checkout, base, ownTreeOf(start))).map((one) => [one.path, one]));
  const since = new Set(await pathsBetween(checkout, ownTreeOf(start), ownTreeOf(files)));
  const untouched = [...earlier.keys(), ...(await pathsBetween(checkout, base, start.stagedTree))].filter(
    (path) => !since.has(path),
  );
  const neverStored = unstoredOf(start.leftOut).flatMap(({ path, why }) => (why === "submodule" ? [] : path));
  // The user may have committed one of these, which is then theirs to keep.
  const byproducts = await pathsBetween(checkout, ownTreeOf(files), files.tree);
  for (const path of [...untouched, ...neverStored, ...byproducts]) if (!covers(taken, path)) kept.add(path);

  const isMoved = (path: RawPath): boolean => since.has(path) && !entryAt(checkout.git.folder, path);
  const renames = [...earlier.keys()].some(isMoved)
    ? await renamesIn(checkout, { from: ownTreeOf(start), to: ownTreeOf(files) })
    : null;
  const inHead = outcomeOf(changes.map(reversed));
  for (const change of changes.filter(({ path }) => !covers(taken, path))) {
    const { path, before: head, after } = change;
    // The user's lines move with a file that the task renames.
    const origin = renames?.get(path) ?? path;
    const users = earlier.get(origin);
    if (covers(kept, path)) versions.delete(path);
    if (!users || !versions.has(path)) continue;
    const own = await withoutEarlier(checkout, users, head ?? inHead.get(origin) ?? null, after);
    if (own === undefined) entangled.push(path);
    else versions.set(path, own);
    if (own === head) versions.delete(path);
    const inIndex = own && staged.has(path) && (await mergeVersions(checkout, staged.get(path) ?? null, head, own));
    if (inIndex) stillStaged.set(path, inIndex);
  }
  return selection;
}
