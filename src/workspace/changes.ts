// Reading and committing what a task has changed.
import { existsSync } from "node:fs";
import { cp, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { CockpitError } from "../contract/errors.ts";
import type { Git } from "./git.ts";

export interface Diff {
  files: { path: string; additions: number | null; deletions: number | null }[];
  diff: string;
}

const looksTracked = (folder: string): boolean =>
  existsSync(join(folder, ".git")) || (dirname(folder) !== folder && looksTracked(dirname(folder)));

/** Saves starting git for the many folders that are in no repository. */
export const headOf = async (git: Git): Promise<string | null> =>
  looksTracked(git.folder) ? git.commitOf("HEAD") : null;

/** Stores all files that are not ignored as a tree, through a scratch index, so that the real one is untouched. */
export async function workingTreeOf(git: Git): Promise<string> {
  const index = await git.run("rev-parse", "--path-format=absolute", "--git-path", "index");
  const scratch = await mkdtemp(join(tmpdir(), "cockpit-index-"));
  try {
    const copy = join(scratch, "index");
    // Git compares the index's own time with each file's to catch an edit made in the same instant.
    if (existsSync(index)) await cp(index, copy, { preserveTimestamps: true });
    const staging = git.with({ GIT_INDEX_FILE: copy });
    await staging.run("add", "--all");
    return await staging.run("write-tree");
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

export async function diffBetween(git: Git, base: string | null, target: string, statOnly: boolean): Promise<Diff> {
  const from = base ?? (await git.run("mktree"));
  const compare = ["diff-tree", "-r", "--no-renames", from, target];
  const count = (digits: string | undefined): number | null => (digits === "-" ? null : Number(digits));
  const files = (await git.entries(...compare, "--numstat", "-z")).map((entry) => {
    const [additions, deletions, ...path] = entry.split("\t");
    return { path: path.join("\t"), additions: count(additions), deletions: count(deletions) };
  });
  return { files, diff: await git.output([...compare, statOnly ? "--stat=200" : "--patch"]) };
}

export interface Committed {
  branch: string | null;
  commit: string;
  warning?: string;
}

export async function commitAll(git: Git, message: string): Promise<Committed> {
  await git.run("add", "--all");
  const hasChanges = (await git.run("diff", "--cached", "--name-only")) !== "";
  if (hasChanges) await (await git.withIdentity()).output(["commit", "--quiet", "--file=-"], message);
  const commit = await git.commitOf("HEAD");
  if (!commit)
    throw new CockpitError("invalid_task_state", `${git.folder} has nothing to commit yet. Wait for changes.`);
  const branch = await git.ask("symbolic-ref", "--quiet", "--short", "HEAD");
  return {
    branch,
    commit,
    warning: hasChanges ? undefined : "There was nothing to commit; this is the present commit.",
  };
}
