// How a worktree's branch stands to its target.

import type { Worktree } from "../contract/views.ts";
import { repositoryAround } from "./folders.ts";
import type { Git } from "./git.ts";
import type { Checkout } from "./plumbing/checkout.ts";
import { treeWithout } from "./plumbing/revert.ts";

/** Null outside a repository. That is checked first, which saves starting git for many folders. */
export const headOf = async (git: Git): Promise<string | null> =>
  repositoryAround(git.folder) ? git.commitOf("HEAD") : null;

/** The target and its upstream, as far as they exist. */
export async function targetCommits(git: Git, { target }: Worktree): Promise<string[]> {
  if (!target) return [];
  const commits = await Promise.all([git.commitOf(`refs/heads/${target}`), git.commitOf(`${target}@{upstream}`)]);
  return commits.filter((commit) => commit !== null);
}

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
  const reflog = (await git.ask("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", ref, "--")) ?? "";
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

/** Whether the commits up to `tip` have landed. `recordedTip` is the branch's tip at its last landing or merge. */
export const hasLanded = async (git: Git, worktree: Worktree, tip: string, recordedTip?: string): Promise<boolean> =>
  tip === worktree.baseCommit ||
  (recordedTip !== undefined && (await git.isAncestor(tip, recordedTip))) ||
  isInTarget(git, worktree, tip);

/** The worktree that has this branch checked out, if any has. */
export const holderOf = async (git: Git, branch: string): Promise<string | null> => {
  const holders = await git.lines("for-each-ref", "--format=%(refname) %(worktreepath)", `refs/heads/${branch}`);
  const prefix = `refs/heads/${branch} `;
  return holders.find((line) => line.startsWith(prefix))?.slice(prefix.length) || null;
};
