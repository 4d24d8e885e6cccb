// Whether a checkout's files are fit to commit.

import { readFile } from "node:fs/promises";
import { errorFor } from "../contract/sentences/index.ts";
import type { Files } from "./files.ts";
import type { Checkout } from "./plumbing/checkout.ts";
import { entryAt, listed, onDisk, pathOfEntry, type RawPath, shown, splitAtNul } from "./plumbing/paths.ts";
import type { Conflict } from "./plumbing/status.ts";
import { changesBetween, outcomeOf, type Version } from "./plumbing/trees.ts";

const CONFLICT_MARKER = /^(<{7,}|>{7,}) /m;

const contentOf = async (top: string, path: RawPath): Promise<string | null> =>
  entryAt(top, path)?.isFile() ? readFile(onDisk(top, path), "latin1") : null;

/** A binary file, a link or a file that one side deleted gets no markers, so it is unresolved until it changes. */
function isOpen({ ours, theirs }: Conflict, present: Version, content: string | null): boolean {
  const couldBeMarked = ours !== null && theirs !== null && content !== null && !content.includes("\0");
  if (couldBeMarked) return CONFLICT_MARKER.test(content);
  return present !== null && present === (ours ?? theirs);
}

/** A sandboxed agent cannot run `git add`, so the files decide and not the index. */
async function unresolvedPaths(checkout: Checkout, { headTree, tree, status }: Files): Promise<RawPath[]> {
  const top = checkout.git.folder;
  const changed = outcomeOf(await changesBetween(checkout, headTree, tree));
  const paths = new Set<RawPath>();
  for (const conflict of status.conflicts) {
    const { path, ours } = conflict;
    const present = changed.has(path) ? (changed.get(path) ?? null) : ours;
    if (isOpen(conflict, present, await contentOf(top, path))) paths.add(path);
  }
  // Someone may have run `git add` on a file that still has its markers. Git keeps a list of such resolved paths.
  const declared = splitAtNul(await checkout.git.raw(["ls-files", "--resolve-undo", "-z"]));
  for (const path of new Set(declared.map(pathOfEntry))) {
    if (changed.has(path) && CONFLICT_MARKER.test((await contentOf(top, path)) ?? "")) paths.add(path);
  }
  return [...paths];
}

/** Those of the paths that have conflict markers in the commit. */
export async function markedIn({ git }: Checkout, commit: string, paths: RawPath[]): Promise<RawPath[]> {
  const found = splitAtNul(
    await git.rawVerdict([
      "grep",
      "-IlzE",
      CONFLICT_MARKER.source,
      commit,
      "--",
      ...paths.map((path) => `:(literal)${shown(path)}`),
    ]),
  );
  return found.map((entry) => entry.slice(commit.length + 1));
}

export async function refuseUnresolved(checkout: Checkout, files: Files): Promise<void> {
  const top = checkout.git.folder;
  if (files.operation && files.operation !== "merge") {
    throw errorFor("unresolved_conflicts", "git_under_way", { operation: files.operation, worktree: top });
  }
  const paths = await unresolvedPaths(checkout, files);
  if (paths.length === 0) return;
  throw errorFor("unresolved_conflicts", "conflicts_open", { worktree: top, files: listed(paths) });
}
