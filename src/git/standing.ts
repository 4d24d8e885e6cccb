// How a worktree's files stand to its target. Nothing here touches the repository.
import type { FileState } from "./files.ts";
import type { Checkout } from "./plumbing/checkout.ts";
import { type RawPath, splitAtNul } from "./plumbing/paths.ts";
import { COMPARE_TREES, changesBetween } from "./plumbing/trees.ts";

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
  return splitAtNul(await git.raw([...COMPARE_TREES, "--find-renames", "--name-only", "-z", from, to])).length;
}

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
  const paths = (await changesBetween(scratch, fork ?? scratch.emptyTree, tree)).map(({ path }) => path);
  if (behind === 0 || paths.length === 0 || !fork) return { ahead, behind, conflicts: [], paths };
  const work = await (await git.withIdentity()).run("commit-tree", "-p", head, "-m", "Work", tree);
  const merge = await git.rawVerdict([
    "merge-tree",
    "--write-tree",
    "--name-only",
    "--no-messages",
    "-z",
    work,
    target,
  ]);
  return { ahead, behind, conflicts: splitAtNul(merge).slice(1), paths };
}
