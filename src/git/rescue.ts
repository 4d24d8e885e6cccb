// Saving a worktree's uncommitted work as a commit, and bringing it back.

import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { sentence } from "../contract/sentences/index.ts";
import { messageOf } from "../helpers/errors.ts";
import type { FileState } from "./files.ts";
import type { Git } from "./git.ts";
import type { Checkout } from "./plumbing/checkout.ts";
import { copyIntoRepository } from "./plumbing/objects.ts";
import { objectsBeyond } from "./plumbing/trees.ts";

/**
 * Saves what the branch lacks: edits, untracked files, staged versions and commits made off that branch. Returns whether
 * there was any.
 */
export async function rescue(checkout: Checkout, state: FileState, branch: string, ref: string): Promise<boolean> {
  const { head, tree, stagedTree } = state;
  const git = checkout.usersGit.withoutHooks();
  const headTree = head ? await git.treeOf(head) : checkout.emptyTree;
  const isOnBranch = !head || (await git.isAncestor(head, `refs/heads/${branch}`));
  if (tree === headTree && stagedTree === headTree && isOnBranch) return false;

  const author = await git.withIdentity();
  async function commit(content: string, message: string, parents: string[]): Promise<string> {
    await copyIntoRepository(checkout, await objectsBeyond(checkout, headTree, content));
    const flags = parents.flatMap((parent) => ["-p", parent]);
    return author.run("commit-tree", "--no-gpg-sign", "-m", message, ...flags, content);
  }
  const parents = head ? [head] : [];
  const staged = [tree, headTree].includes(stagedTree) ? [] : [await commit(stagedTree, "Staged work", parents)];
  await git.run("update-ref", ref, await commit(tree, "Work rescued from a Cockpit worktree", [...parents, ...staged]));
  return true;
}

const AUTOSTASH_FILES = ["rebase-merge/autostash", "rebase-apply/autostash"];

/** The edits that a stopped rebase or merge has set aside are in no ref. Returns the one that now holds them. */
export async function rescueAutostash({ git, gitFolder }: Checkout, rescueRef: string): Promise<string | undefined> {
  const noted = AUTOSTASH_FILES.map((name) => readFile(join(gitFolder, name), "utf8").catch(() => null));
  const commit = (await Promise.all([...noted, git.commitOf("MERGE_AUTOSTASH")])).find(Boolean);
  if (!commit) return undefined;
  const ref = `${rescueRef}-autostash`;
  await git.run("update-ref", ref, commit.trim());
  return ref;
}

/** Brings rescued work back as uncommitted changes. Returns a warning if it does not apply cleanly. */
export async function applyRescue(given: Git, rescueRef: string): Promise<string | undefined> {
  const git = await given.withoutHooks().withIdentity();
  try {
    await git.run("merge", "--squash", "--ff", "--no-verify-signatures", "--quiet", rescueRef);
    await git.run("reset", "--quiet");
    return undefined;
  } catch (error) {
    return sentence("rescue_not_applied", { ref: rescueRef, detail: messageOf(error) });
  }
}
