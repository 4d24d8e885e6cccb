// Taking commits out of a tree, without a checkout.
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Checkout } from "./checkout.ts";
import { withScratchFolder } from "./objects.ts";
import { COMPARE_TREES, overlay, type PathChange, parseChanges, type Version, versionsIn } from "./trees.ts";

const isPlainFile = (version: Version): version is string => version?.startsWith("100") ?? false;

/** Undoes one change to a file and keeps later ones. If they conflict, the file returns to its version before. */
async function without({ git }: Checkout, present: Version, { before, after }: PathChange): Promise<Version> {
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
export async function treeWithout(checkout: Checkout, tree: string, commits: string[]): Promise<string> {
  if (commits.length === 0) return tree;
  const output = await checkout.git.raw(
    [...COMPARE_TREES, "--stdin", "--no-commit-id", "-z"],
    `${commits.join("\n")}\n`,
  );
  const present = await versionsIn(checkout, tree);
  const reverted = new Map<string, Version>();
  for (const change of parseChanges(output)) {
    const { path } = change;
    reverted.set(path, await without(checkout, (reverted.has(path) ? reverted : present).get(path) ?? null, change));
  }
  return overlay(checkout, tree, reverted);
}
