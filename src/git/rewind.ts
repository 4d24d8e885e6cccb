// Taking a checkout back to a checkpoint: the plan, which is stored, and carrying it out, which is safe to repeat.
import { errorFor } from "../contract/sentences/index.ts";
import type { FileState, Files } from "./files.ts";
import { withRetries } from "./git.ts";
import { type Checkout, operationIn } from "./plumbing/checkout.ts";
import { covers, listed, type RawPath } from "./plumbing/paths.ts";
import { changesBetween, outcomeOf, overlay, type PathChange, type Versions, versionsIn } from "./plumbing/trees.ts";
import { isOfSubmodule, obstacleTo, restoreFiles } from "./restore.ts";
import { type HeadMove, moveHead } from "./rewind-branch.ts";
import { restage } from "./staging.ts";

export interface RewindPlan {
  files: { from: string; to: string };
  index: { from: string; to: string; conflicts: RawPath[] };
  /** Only in a task's own worktree. */
  head: HeadMove | null;
}

/** What a turn or an earlier rewind did to the files. */
export interface Step {
  from: string;
  to: string;
  /** What was on the disk at `from` but not in it, such as ignored files. */
  unstored: Set<RawPath>;
}

/** A file that had merely been ignored or too large is not new, and must not be deleted as if it were. */
async function changesOf(checkout: Checkout, { from, to, unstored }: Step): Promise<PathChange[]> {
  return (await changesBetween(checkout, from, to)).filter(({ path, before }) => before || !covers(unstored, path));
}

const reversed = ({ path, before, after }: PathChange): PathChange => ({ path, before: after, after: before });

/** In a task's own worktree, everything goes back. */
export async function changesBackTo(checkout: Checkout, now: Files, target: Omit<Step, "to">): Promise<PathChange[]> {
  return (await changesOf(checkout, { ...target, to: now.tree })).map(reversed);
}

export interface Undoing {
  changes: PathChange[];
  /** Paths that someone else changed between two of the steps. */
  interleaved: RawPath[];
}

/** In a shared folder, only what these steps did goes back. They are given oldest first. */
export async function changesUndoing(checkout: Checkout, steps: Step[]): Promise<Undoing> {
  const net = new Map<RawPath, PathChange>();
  const interleaved = new Set<RawPath>();
  for (const step of steps) {
    for (const { path, before, after } of await changesOf(checkout, step)) {
      const earlier = net.get(path);
      if (earlier && earlier.after !== before) interleaved.add(path);
      const first = earlier ? earlier.before : before;
      if (first === after && !interleaved.has(path)) net.delete(path);
      else net.set(path, { path, before: first, after });
    }
  }
  return { changes: [...net.values()].map(reversed), interleaved: [...interleaved] };
}

/** Returns the changes that are still to make, or refuses if someone else has changed one of their paths. */
export async function refuseMoved(
  checkout: Checkout,
  now: Files,
  { changes, interleaved }: Undoing,
): Promise<PathChange[]> {
  const present = await versionsIn(checkout, now.tree);
  const open = changes.filter(({ path, after }) => (present.get(path) ?? null) !== after);
  const moved = open.filter(({ path, before }) => (present.get(path) ?? null) !== before || interleaved.includes(path));
  if (moved.length === 0) return open;
  throw errorFor("changes_moved", "changed_outside", { files: listed(moved.map(({ path }) => path)) });
}

/** Files that are in no tree, such as ignored ones, and stand where a change would write. */
export async function unstoredInTheWay(checkout: Checkout, now: Files, changes: PathChange[]): Promise<RawPath[]> {
  const present = await versionsIn(checkout, now.tree);
  const going = new Set(changes.map(({ path }) => path).filter((path) => present.has(path)));
  const written = changes.filter((change) => change.after && !isOfSubmodule(change));
  return written.flatMap(({ path }) => obstacleTo(checkout.git.folder, path, going) ?? []);
}

/** A shared folder's index changes only at the paths that go back. After a commit, those are simply unstaged. */
export async function sharedIndexFor(
  checkout: Checkout,
  now: Files,
  target: FileState | null,
  changes: PathChange[],
): Promise<string> {
  const source = await versionsIn(checkout, target?.head === now.head ? target.stagedTree : now.headTree);
  const versions: Versions = new Map(changes.map(({ path }) => [path, source.get(path) ?? null]));
  return overlay(checkout, now.stagedTree, versions);
}

export async function planOf(
  checkout: Checkout,
  now: Files,
  changes: PathChange[],
  { stagedTree, head }: { stagedTree: string; head: HeadMove | null },
): Promise<RewindPlan> {
  const restorable = changes.filter((change) => !isOfSubmodule(change));
  const conflicts = now.status.conflicts.map(({ path }) => path);
  const restored = outcomeOf(restorable);
  return {
    files: { from: now.tree, to: await overlay(checkout, now.tree, restored) },
    index: { from: now.stagedTree, to: stagedTree, conflicts: conflicts.filter((path) => head || restored.has(path)) },
    head,
  };
}

/** Forgets a stopped merge, rebase or the like, and leaves the files as they are. */
async function quitOperations(checkout: Checkout): Promise<void> {
  const git = await checkout.usersGit.withoutHooks().withIdentity();
  const seen = new Set<string>();
  for (let name = operationIn(checkout); name && !seen.has(name); name = operationIn(checkout)) {
    seen.add(name);
    await git.run(name, ...(name === "bisect" ? ["reset", "HEAD"] : ["--quit"]));
  }
}

/** Returns the paths that it left alone, because someone changed them after the plan was made. */
export async function carryOut(checkout: Checkout, { files, index, head }: RewindPlan): Promise<RawPath[]> {
  if (head) {
    await withRetries(() => quitOperations(checkout));
    await withRetries(() => moveHead(checkout.usersGit.withoutHooks(), head));
  }
  const skipped = await restoreFiles(checkout, await changesBetween(checkout, files.from, files.to));
  await restage(checkout, index);
  return skipped;
}
