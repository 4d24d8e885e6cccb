// Reading and committing what a task has changed.
import { existsSync, lstatSync } from "node:fs";
import { cp, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CockpitError } from "../contract/errors.ts";
import { repositoryAround } from "./folders.ts";
import type { Git } from "./git.ts";

export interface Diff {
  files: { path: string; additions: number | null; deletions: number | null }[];
  diff: string;
}

/** Saves starting git for the many folders that are in no repository. */
export const headOf = async (git: Git): Promise<string | null> =>
  repositoryAround(git.folder) ? git.commitOf("HEAD") : null;

/** Through standard input, as there may be more than a command line holds. */
const runOnPaths = (git: Git, args: string[], paths: string[]): Promise<string> =>
  git
    .with({ GIT_LITERAL_PATHSPECS: "1" })
    .output([...args, "--pathspec-from-file=-", "--pathspec-file-nul"], paths.join("\0"));

/** Git does not look at a file that is marked assume-unchanged or skip-worktree. */
async function revealHiddenEdits(git: Git): Promise<void> {
  const marked = (await git.entries("ls-files", "-v", "-z")).filter((entry) => /^[a-zS]/.test(entry));
  const paths = marked.map((entry) => entry.slice(2)).filter((path) => existsSync(join(git.folder, path)));
  if (paths.length === 0) return;
  for (const flag of ["--no-assume-unchanged", "--no-skip-worktree"])
    await git.output(["update-index", flag, "-z", "--stdin"], paths.join("\0"));
}

export interface Uncommitted {
  /** Not touched since that time, and so not the task's doing. */
  earlier: string[];
  later: string[];
}

/** `git` must be at the repository's top. A deleted file has no time, and counts as later. */
export async function uncommittedAround(git: Git, time: number): Promise<Uncommitted> {
  const paths = (await git.entries("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")).map(
    (entry) => entry.slice(3),
  );
  const earlier = new Set(
    paths.filter((path) => (lstatSync(join(git.folder, path), { throwIfNoEntry: false })?.ctimeMs ?? time) < time),
  );
  return { earlier: [...earlier], later: paths.filter((path) => !earlier.has(path)) };
}

/** Works on a copy of the index, so that the real one is neither changed nor locked. */
export async function withScratchIndex<Result>(git: Git, use: (staging: Git) => Promise<Result>): Promise<Result> {
  const index = await git.run("rev-parse", "--path-format=absolute", "--git-path", "index");
  const scratch = await mkdtemp(join(tmpdir(), "cockpit-index-"));
  try {
    const copy = join(scratch, "index");
    // Git compares the index's own time with each file's to catch an edit made in the same instant.
    if (existsSync(index)) await cp(index, copy, { preserveTimestamps: true });
    return await use(git.with({ GIT_INDEX_FILE: copy }));
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

/** Stores all files that are not ignored as a tree. */
export const workingTreeOf = (git: Git, leftOut: string[] = []): Promise<string> =>
  withScratchIndex(git, async (staging) => {
    await revealHiddenEdits(staging);
    await staging.run("add", "--all");
    if (leftOut.length > 0) await runOnPaths(staging, ["reset", "--quiet"], leftOut);
    return staging.run("write-tree");
  });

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

async function commitEverything(git: Git, message: string): Promise<boolean> {
  await git.run("add", "--all");
  if ((await git.run("diff", "--cached", "--name-only")) === "") return false;
  await git.output(["commit", "--quiet", "--file=-"], message);
  return true;
}

/** The rest stays as it is, staged or not. */
async function commitOnly(git: Git, message: string, paths: string[]): Promise<boolean> {
  if (paths.length === 0) return false;
  await git.output(["update-index", "--add", "--remove", "-z", "--stdin"], paths.join("\0"));
  await runOnPaths(git, ["commit", "--quiet", `--message=${message}`], paths);
  return true;
}

export async function commitAll(git: Git, message: string, uncommitted?: Uncommitted): Promise<Committed> {
  const author = await git.withIdentity();
  const hasChanges = await (uncommitted?.earlier.length
    ? commitOnly(author, message, uncommitted.later)
    : commitEverything(author, message));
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
