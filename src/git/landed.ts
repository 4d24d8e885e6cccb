// Whether a branch holds a change at this moment.

import { errorFor } from "../contract/sentences/index.ts";
import { baseUnder, forksOf, type Lineage } from "./branches.ts";
import { renamesIn } from "./diff.ts";
import { type Checkout, listed, type RawPath, shown } from "./plumbing/checkout.ts";
import { mergeVersions } from "./plumbing/three-way.ts";
import {
  COMPARE_TREES,
  changesBetween,
  outcomeOf,
  overlay,
  type PathChange,
  parseChanges,
  pathsBetween,
  type Versions,
} from "./plumbing/trees.ts";

/** Two trees, or commits that stand for theirs. */
export interface TreeChange {
  from: string;
  to: string;
  /** Commits that hold it. They are where to look in a branch's history, and no proof that it is still there. */
  hints?: string[];
}

/** Also as a rebased copy. */
async function isInHistory({ git }: Checkout, commit: string, tip: string): Promise<boolean> {
  const lacking = ["rev-list", "-1", "--cherry-pick", "--right-only", "--no-merges", `${tip}...${commit}`];
  return (await git.ask(...lacking)) === "";
}

/** Whether some commit since `since` gave the file this very version, as a squash by hand does. */
async function wasWritten(
  { git }: Checkout,
  { path, after }: PathChange,
  since: string,
  tip: string,
): Promise<boolean> {
  const commits = await git.ask("--literal-pathspecs", "rev-list", `${since}..${tip}`, "--", shown(path));
  const history = commits ? parseChanges(await git.raw([...COMPARE_TREES, "--stdin", "-z"], `${commits}\n`)) : [];
  return history.some((change) => change.path === path && change.after === after);
}

/**
 * Work that has landed stays landed while others edit or rename its files. It is taken back once any of them is as it
 * was before, or none of its lines is left. `since` is a commit from before the change.
 */
export async function holds(checkout: Checkout, tip: string, change: TreeChange, since: string): Promise<boolean> {
  const { from, to, hints = [] } = change;
  const [changes, later] = await Promise.all([changesBetween(checkout, from, to), changesBetween(checkout, to, tip)]);
  const inTip = outcomeOf(later);
  const differing = changes.filter(({ path }) => inTip.has(path));
  if (differing.length === 0) return true;
  const isUndone = ({ path, before }: PathChange): boolean => inTip.get(path) === before;
  if (differing.some((one) => one.before !== null && isUndone(one))) return false;

  let hasLanded = false;
  for (const hint of hints) hasLanded ||= await isInHistory(checkout, hint, tip);
  const mayBeRenamed = hasLanded && differing.some(({ path }) => inTip.get(path) === null);
  for (const [path, old] of mayBeRenamed ? await renamesIn(checkout, { from: to, to: tip }) : [])
    inTip.set(old, inTip.get(path) ?? null);
  if (differing.some(isUndone)) return false;
  let isLeft = differing.length < changes.length;
  for (const one of differing) {
    if (hasLanded && isLeft) break;
    const present = inTip.get(one.path) ?? null;
    const merged = await mergeVersions(checkout, present, one.before, one.after);
    if (merged !== present && !hasLanded && !(await wasWritten(checkout, one, since, tip))) return false;
    isLeft ||= merged === present || merged === undefined;
  }
  return isLeft;
}

/** Whoever kept some of a landing's files and undid others meant that, so later work does not bring them back. */
async function holdsSome(checkout: Checkout, tip: string, { from, to }: TreeChange): Promise<boolean> {
  const differing = new Set(await pathsBetween(checkout, to, tip));
  return (await pathsBetween(checkout, from, to)).some((path) => !differing.has(path));
}

/** The commit's files with the change made to them. */
async function applied(checkout: Checkout, tip: string, { from, to }: TreeChange): Promise<string> {
  const inTip = outcomeOf(await changesBetween(checkout, from, tip));
  const versions: Versions = new Map();
  const conflicts: RawPath[] = [];
  for (const { path, before, after } of await changesBetween(checkout, from, to)) {
    const merged = await mergeVersions(checkout, inTip.has(path) ? (inTip.get(path) ?? null) : before, before, after);
    if (merged === undefined) conflicts.push(path);
    else versions.set(path, merged);
  }
  if (conflicts.length > 0) throw errorFor("unresolved_conflicts", "cannot_reapply", { files: listed(conflicts) });
  return overlay(checkout, await checkout.git.treeOf(tip), versions);
}

/**
 * What to merge into `head` so that the result is the target's `tip` with exactly the task's change. That is `tip`,
 * unless the target lacks commits that are under the task, or has taken the task's own work back. Then it is a new
 * commit, which tells git where the change begins. It must not become part of the target.
 */
export async function commitToMerge(
  checkout: Checkout,
  lineage: Lineage,
  head: string,
  tip: string,
  hints: string[],
): Promise<{ commit: string; purpose?: "leavesOut" | "reapplies" }> {
  const { git } = checkout;
  const forks = await forksOf(git, lineage, head, [tip]);
  const [fork = tip] = forks;
  const foreign: string[] = [];
  for (const one of forks) if (one !== tip && !(await git.isAncestor(one, tip))) foreign.push(one);
  const merged = { from: (await baseUnder(checkout, lineage, fork)).tree, to: fork, hints: [fork, ...hints] };
  const isHeld =
    merged.from === fork ||
    (await holds(checkout, tip, merged, lineage.worktree.baseCommit)) ||
    ((await pathsBetween(checkout, fork, head)).length > 0 && (await holdsSome(checkout, tip, merged)));
  if (isHeld && foreign.length === 0) return { commit: tip };
  const tree = isHeld ? await git.treeOf(tip) : await applied(checkout, tip, merged);
  if (tree === (await git.treeOf(fork)) && (await git.isAncestor(tip, fork))) return { commit: fork };
  const parents = [tip, ...foreign].flatMap((parent) => ["-p", parent]);
  const purpose = foreign.length > 0 ? "leavesOut" : "reapplies";
  const messages = {
    leavesOut: "Leave out the commits that the target lacks",
    reapplies: "Reapply work that was taken back",
  };
  const author = await git.withIdentity();
  return {
    commit: await author.run("commit-tree", "--no-gpg-sign", "-m", messages[purpose], ...parents, tree),
    purpose,
  };
}
