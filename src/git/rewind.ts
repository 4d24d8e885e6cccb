// Taking a checkout back to a checkpoint: the plan, which is stored, and carrying it out, which is safe to repeat.

import { errorFor, type Said, sentence } from "../contract/sentences/index.ts";
import type { Worktree } from "../contract/views.ts";
import { holderOf, presentNameOf, targetCommits } from "./branches.ts";
import type { CheckpointFolder } from "./checkpoint-folder.ts";
import type { FileState, Files } from "./files.ts";
import { type Git, withRetries } from "./git.ts";
import { type Checkout, covers, listed, operationIn, type RawPath } from "./plumbing/checkout.ts";
import {
  changesBetween,
  isSubmodule,
  outcomeOf,
  overlay,
  type PathChange,
  reversed,
  type Versions,
  versionsIn,
} from "./plumbing/trees.ts";
import { isOfSubmodule, obstacleTo, restage, restoreFiles } from "./restore.ts";
import { followPointers, pointersAfter, type SubmoduleSource } from "./submodules.ts";

export interface HeadMove {
  /** Null detaches HEAD. */
  branch: string | null;
  /** The branch's commit when the plan was made. Null if it does not exist. */
  from: string | null;
  to: string | null;
}

interface BranchHistory {
  /** The only branch that may move, under its present name. */
  ownBranch: string;
  /** The commits that were made in the worktree. */
  own: string[];
  /** A squashed landing leaves no trace of these commits in the target. */
  landedTip?: string;
}

async function obstacleToMove(
  git: Git,
  worktree: Worktree,
  move: HeadMove,
  { ownBranch, own, landedTip }: BranchHistory,
): Promise<string | undefined> {
  const { branch, from, to } = move;
  const holder = branch && (await holderOf(git, branch));
  if (holder && holder !== git.folder) return `${branch} is checked out in ${holder}`;
  if (!branch || !from || from === to) return undefined;
  if (!to) return "there was no commit then";
  if (branch !== ownBranch) return `${branch} is not the task's own branch`;
  const landed = landedTip && (await git.commitOf(landedTip));
  const targets = [...(await targetCommits(git, worktree)), ...(landed ? [landed] : [])];
  const dropped = await git.lines("rev-list", from, "--not", to);
  const onlyHere = new Set(await git.lines("rev-list", from, "--not", to, ...targets, "--remotes"));
  const shared = dropped.find((commit) => own.includes(commit) && !onlyHere.has(commit));
  return shared && `its commit ${shared.slice(0, 12)} was pushed or has landed`;
}

/** `obstacle` says why the branch must stay where it is. */
export async function planHead(
  git: Git,
  worktree: Worktree,
  { now, target, ...history }: { now: FileState; target: FileState } & BranchHistory,
): Promise<{ move: HeadMove; obstacle?: string }> {
  const tipOf = async (branch: string | null): Promise<string | null> =>
    branch ? git.commitOf(`refs/heads/${branch}`) : now.head;
  const branch = target.branch && (await presentNameOf(git, target.branch));
  const move = { branch, from: await tipOf(branch), to: target.head };
  const obstacle = await obstacleToMove(git, worktree, move, history);
  if (!obstacle) return { move };
  // A stopped rebase has detached HEAD. The rewind abandons it, so HEAD returns to the worktree's branch.
  const staying = now.branch ?? (now.operation ? worktree.branch : null);
  const tip = await tipOf(staying);
  return { move: { branch: staying, from: tip, to: tip }, obstacle };
}

const REASON = ["-m", "cockpit: rewind"];

/** Safe to repeat. It fails if someone else has moved the branch since the plan. */
async function moveBranch(git: Git, { branch, from, to }: HeadMove): Promise<void> {
  const ref = `refs/heads/${branch}`;
  if (to && (await git.commitOf(ref)) !== to) await git.run("update-ref", ...REASON, ref, to, from ?? "");
}

async function moveHead(git: Git, move: HeadMove): Promise<void> {
  const { branch, to } = move;
  if (!branch) {
    if (to) await git.run("update-ref", ...REASON, "--no-deref", "HEAD", to);
    return;
  }
  await moveBranch(git, move);
  if ((await git.branch()) !== branch) await git.run("symbolic-ref", ...REASON, "HEAD", `refs/heads/${branch}`);
}

/** For an undo that leaves the task's branch: it returns to `tip`, if nothing has been built on it since. */
export async function planBranchReturn(git: Git, branch: string, tip: string): Promise<HeadMove | undefined> {
  const from = await git.commitOf(`refs/heads/${branch}`);
  const holder = await holderOf(git, branch);
  const isFree = from && from !== tip && (holder ?? git.folder) === git.folder && (await git.isAncestor(from, tip));
  return isFree ? { branch, from, to: tip } : undefined;
}

export interface RewindPlan {
  files: { from: string; to: string };
  index: { from: string; to: string; conflicts: RawPath[] };
  /** Only in a task's own worktree. */
  head: HeadMove | null;
  /** The task's own branch, where HEAD goes to another. */
  branch?: HeadMove;
  /** Where to look for the files' exact bytes, in order. */
  exactLists?: (string | undefined)[];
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
  // A submodule moves between two commits, but is never deleted, as it may hold work.
  const restorable = changes.filter((change) => !isOfSubmodule(change) || isSubmodule(change.after));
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
  for (let name = await operationIn(checkout); name && !seen.has(name); name = await operationIn(checkout)) {
    seen.add(name);
    await git.run(name, ...(name === "bisect" ? ["reset", "HEAD"] : ["--quit"]));
  }
}

/** Returns warnings about what it left alone, such as a file that someone changed after the plan was made. */
export async function carryOut(
  checkout: Checkout,
  plan: RewindPlan,
  folder: CheckpointFolder,
  origin: SubmoduleSource,
): Promise<Said[]> {
  const { files, index, head, branch, exactLists = [] } = plan;
  const git = checkout.usersGit.withoutHooks();
  const changes = await changesBetween(checkout, files.from, files.to);
  // The files go first, so that nothing has moved if git cannot produce one.
  const skipped = await restoreFiles(checkout, changes, await folder.exactFor(changes, exactLists));
  if (head) {
    await withRetries(() => quitOperations(checkout));
    await withRetries(() => moveHead(git, head));
  }
  if (branch) await withRetries(() => moveBranch(git, branch));
  await restage(checkout, index);
  const warnings = await followPointers(git, origin, pointersAfter(changes), false);
  return skipped.length > 0 ? [sentence("changed_during_rewind", { files: listed(skipped) }), ...warnings] : warnings;
}
