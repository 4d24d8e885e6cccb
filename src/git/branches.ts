// How a worktree's branch stands to its target.

import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { LandedWork, Worktree } from "../contract/views.ts";
import type { FileState } from "./files.ts";
import { repositoryAround } from "./folders.ts";
import type { Git } from "./git.ts";
import type { Checkout, RawPath } from "./plumbing/checkout.ts";
import { withScratchFolder } from "./plumbing/objects.ts";
import {
  COMPARE_TREES,
  overlay,
  type PathChange,
  parseChanges,
  pathsBetween,
  type Version,
  versionsIn,
} from "./plumbing/trees.ts";

const isPlainFile = (version: Version): version is string => version?.startsWith("100") ?? false;

/** Undoes one change to a file and keeps later ones. If they conflict, the file returns to its version before. */
async function revert({ git }: Checkout, present: Version, { before, after }: PathChange): Promise<Version> {
  const sides = [present, after, before];
  if (present === after || !sides.every(isPlainFile)) return before;
  return withScratchFolder(async (folder) => {
    const paths = sides.map((_side, index) => join(folder, String(index)));
    for (const [index, path] of paths.entries())
      await writeFile(path, await git.raw(["cat-file", "blob", sides[index]?.slice(7) ?? ""]), "latin1");
    if ((await git.ask("merge-file", "--quiet", ...paths)) === null) return before;
    const id = await git.raw(["hash-object", "-w", "--stdin"], await readFile(paths[0] ?? "", "latin1"));
    return `${before?.slice(0, 6)} ${id.trim()}`;
  });
}

/** The commits are given newest first. A merge among them counts as changing nothing. */
async function treeWithout(checkout: Checkout, tree: string, commits: string[]): Promise<string> {
  if (commits.length === 0) return tree;
  const output = await checkout.git.raw(
    [...COMPARE_TREES, "--stdin", "--no-commit-id", "-z"],
    `${commits.join("\n")}\n`,
  );
  const present = await versionsIn(checkout, tree);
  const reverted = new Map<string, Version>();
  for (const change of parseChanges(output)) {
    const { path } = change;
    reverted.set(path, await revert(checkout, (reverted.has(path) ? reverted : present).get(path) ?? null, change));
  }
  return overlay(checkout, tree, reverted);
}

/** Null outside a repository. That is checked first, which saves starting git for many folders. */
export const headOf = async (git: Git): Promise<string | null> =>
  repositoryAround(git.folder) ? git.commitOf("HEAD") : null;

/** The target and its upstream, as far as they exist. */
export async function targetCommits(git: Git, { target }: Pick<Worktree, "target">): Promise<string[]> {
  if (!target) return [];
  const commits = await Promise.all([git.commitOf(`refs/heads/${target}`), git.commitOf(`${target}@{upstream}`)]);
  return commits.filter((commit) => commit !== null);
}

export const REFLOG = ["log", "--walk-reflogs", "--no-show-signature"];

/** Matches a reflog line for a commit that was made here, and not merely fetched or checked out. */
const MADE_HERE =
  /^(\w+) (?:commit|cherry-pick|revert|am|(?:rebase|pull)[^:]* \((?:pick|reword|edit|squash|fixup|continue)\)|.*: Merge made by)/;

/**
 * The commits that were made in the worktree. After a merge, git's history no longer shows whose they were, so the
 * caller stores the result and joins it with what it stored before.
 */
export async function ownCommits(git: Git, worktree: Worktree, head: string): Promise<string[]> {
  if (head === worktree.baseCommit) return [];
  const others = [worktree.baseCommit, ...(await targetCommits(git, worktree))];
  const ahead = await git.lines("rev-list", head, "--not", ...others);
  const ref = git.folder === worktree.path ? "HEAD" : `refs/heads/${worktree.branch}`;
  const reflog = (await git.ask(...REFLOG, "--format=%H %gs", ref, "--")) ?? "";
  return [...ahead, ...reflog.split("\n").flatMap((line) => MADE_HERE.exec(line)?.[1] ?? [])];
}

/** Each commit's parents, with children before their parents. */
type History = Map<string, string[]>;

async function historySince(git: Git, oldest: string, newest: string): Promise<History> {
  const lines = await git.lines("rev-list", "--parents", "--topo-order", newest, "--not", oldest);
  return new Map(lines.map((line) => line.split(" ")).map(([commit = "", ...parents]) => [commit, parents]));
}

function reachable(history: History, from: string, passesThrough: (commit: string) => boolean): Set<string> {
  const found = new Set([from]);
  for (const commit of found) {
    if (passesThrough(commit)) for (const parent of history.get(commit) ?? []) found.add(parent);
  }
  return found;
}

export interface Base {
  commit: string;
  /** What to compare with: that commit, without any of the worktree's own work that it holds. */
  tree: string;
}

/** Where the branch leaves its target. Its own commits count as the branch's even after they were merged. */
export async function baseOf(checkout: Checkout, worktree: Worktree, head: string, known: string[]): Promise<Base> {
  const { git } = checkout;
  const { baseCommit } = worktree;
  if (head === baseCommit) return { commit: head, tree: head };
  const fork = (await git.ask("merge-base", head, baseCommit, ...(await targetCommits(git, worktree)))) ?? baseCommit;
  if (fork === baseCommit) return { commit: fork, tree: fork };

  const own = new Set([...known, ...(await ownCommits(git, worktree, head))]);
  const history = await historySince(git, baseCommit, fork);
  const beyondOwn = [...reachable(history, fork, (one) => own.has(one))].filter((one) => !own.has(one));
  const commit = [...history.keys(), baseCommit].find((one) => beyondOwn.includes(one)) ?? fork;
  // After an update from the target, that commit may itself hold work that the branch had merged there.
  const inBase = reachable(history, commit, () => true);
  const merged = [...history.keys()].filter((one) => own.has(one) && inBase.has(one));
  return { commit, tree: await treeWithout(checkout, await git.treeOf(commit), merged) };
}

export async function isInTarget(git: Git, worktree: Worktree, commit: string): Promise<boolean> {
  for (const target of await targetCommits(git, worktree)) if (await git.isAncestor(commit, target)) return true;
  return false;
}

/** A reset of the branch takes a landing back. A rebase does not, nor does deleting the branch. */
async function stillStands(git: Git, { commit, branch }: LandedWork): Promise<boolean> {
  const tips = await targetCommits(git, { target: branch ?? null });
  for (const tip of tips) {
    const missing = await git.ask(
      "rev-list",
      "-1",
      "--cherry-pick",
      "--right-only",
      "--no-merges",
      `${tip}...${commit}`,
    );
    if (missing === "") return true;
  }
  return tips.length === 0;
}

/** Whether the commits up to `tip` have landed. */
export const hasLanded = async (git: Git, worktree: Worktree, tip: string, landed?: LandedWork): Promise<boolean> =>
  tip === worktree.baseCommit ||
  (await isInTarget(git, worktree, tip)) ||
  (landed !== undefined && (await git.isAncestor(tip, landed.tip)) && stillStands(git, landed));

/** The worktree that has this branch checked out, if any has. */
export const holderOf = async (git: Git, branch: string): Promise<string | null> => {
  const holders = await git.lines("for-each-ref", "--format=%(refname) %(worktreepath)", `refs/heads/${branch}`);
  const prefix = `refs/heads/${branch} `;
  return holders.find((line) => line.startsWith(prefix))?.slice(prefix.length) || null;
};

export interface Distance {
  ahead: number;
  behind: number;
  conflicts: RawPath[];
  /** What the work changes, committed or not. */
  paths: RawPath[];
}

/** A renamed file counts once, as it does in the list of files to commit. */
export async function countChangedFiles({ git }: Checkout, from: string, to: string): Promise<number> {
  if (from === to) return 0;
  return (await git.rawEntries([...COMPARE_TREES, "--find-renames", "--name-only", "-z", from, to])).length;
}

/** Lists the merged tree, and then the paths that conflict. */
const TRIAL_MERGE = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"];

/** `scratch` must store its objects elsewhere, as this makes a commit and a merge. */
export async function distanceTo(
  scratch: Checkout,
  target: string,
  { head, tree }: Pick<FileState, "tree"> & { head: string },
): Promise<Distance> {
  const { git } = scratch;
  const [counts, fork] = await Promise.all([
    git.run("rev-list", "--left-right", "--count", `${head}...${target}`),
    git.ask("merge-base", head, target),
  ]);
  const [ahead = 0, behind = 0] = counts.split("\t").map(Number);
  const paths = await pathsBetween(scratch, fork ?? scratch.emptyTree, tree);
  if (behind === 0 || paths.length === 0 || !fork) return { ahead, behind, conflicts: [], paths };
  const work = await (await git.withIdentity()).run("commit-tree", "-p", head, "-m", "Work", tree);
  const [_tree, ...conflicts] = await git.rawEntries([...TRIAL_MERGE, work, target], 1);
  return { ahead, behind, conflicts, paths };
}
