// Removing a worktree without losing work.
import { existsSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Worktree } from "../contract/views.ts";
import { withScratchIndex, workingTreeOf } from "./changes.ts";
import type { Git } from "./git.ts";
import { repositoryLock } from "./worktrees.ts";

const GITLINK_MODE = "160000";

/** A tree holds only a pointer to a repository inside it, and none of its files. */
async function refuseNestedRepositories(git: Git, tree: string): Promise<void> {
  const links = (await git.entries("ls-tree", "-r", "-z", tree)).filter((entry) => entry.startsWith(GITLINK_MODE));
  const paths = links.map((entry) => entry.slice(entry.indexOf("\t") + 1));
  const nested = paths.find((path) => existsSync(join(git.folder, path, ".git")));
  if (nested) throw new Error(`${nested} is a repository of its own, whose work a rescue ref cannot hold`);
}

/**
 * Saves what the branch lacks: edits, untracked files, staged versions and commits made off that branch. Returns whether
 * there was any. The worktree is left as it is.
 */
export async function rescue(git: Git, branch: string, ref: string): Promise<boolean> {
  const tree = await workingTreeOf(git);
  await refuseNestedRepositories(git, tree);
  const headTree = await git.run("rev-parse", "HEAD^{tree}");
  // An index with conflicts has no tree, and the files hold both sides.
  const stagedTree = (await withScratchIndex(git, (staging) => staging.ask("write-tree"))) ?? headTree;
  const isOnBranch = (await git.run("for-each-ref", "--count=1", "--contains=HEAD", `refs/heads/${branch}`)) !== "";
  if (tree === headTree && stagedTree === headTree && isOnBranch) return false;

  const author = await git.withIdentity();
  const commit = (content: string, message: string, ...parents: string[]): Promise<string> =>
    author.run("commit-tree", "--no-gpg-sign", "-m", message, ...parents.flatMap((parent) => ["-p", parent]), content);
  const staged = [tree, headTree].includes(stagedTree) ? [] : [await commit(stagedTree, "Staged work", "HEAD")];
  await git.run("update-ref", ref, await commit(tree, "Work rescued from a Cockpit worktree", "HEAD", ...staged));
  return true;
}

/** Returns whether `rescueRef` holds work. It throws, and the worktree stays, if work could be lost. Safe to repeat. */
export async function removeWorktree(
  git: Git,
  { path, branch, repository }: Worktree,
  rescueRef: string,
): Promise<boolean> {
  const main = git.in(repository);
  // Moved aside in one step, so that a repeat never takes a half-deleted folder for the task's work.
  const doomed = `${path}.removing`;
  if (existsSync(path)) {
    if (!existsSync(join(path, ".git"))) throw new Error("it is no longer a git worktree");
    await rescue(git.in(path), branch, rescueRef);
    await rename(path, doomed);
  }
  await repositoryLock.hold(repository, () => main.ask("worktree", "remove", "--force", path));
  await rm(doomed, { recursive: true, force: true });
  return (await main.commitOf(rescueRef)) !== null;
}
