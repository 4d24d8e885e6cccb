// What `git status` says, as data.
import { type Checkout, entryAt, type RawPath, shown, splitAtNul } from "./checkout.ts";
import { type Version, type Versions, versionOf } from "./trees.ts";

export interface Conflict {
  path: RawPath;
  ours: Version;
  theirs: Version;
}

export interface Status {
  /** Null before the first commit. */
  head: string | null;
  branch: string | null;
  /** Where the index differs from HEAD. */
  staged: Versions;
  /** Tracked paths whose file may differ from the index, each with its version there. */
  edited: Versions;
  deleted: RawPath[];
  conflicts: Conflict[];
  untracked: RawPath[];
  /** Repositories inside this one that are not its submodules. */
  repositories: RawPath[];
  dirtySubmodules: RawPath[];
  ignored: RawPath[];
}

const withoutSlash = (path: RawPath): RawPath => path.replace(/\/$/, "");

function addTracked(status: Status, words: string[]): void {
  const [, [inIndex, onDisk] = "..", submodule = "", , indexMode, , , indexId, ...name] = words;
  const path = name.join(" ");
  const indexed = versionOf(indexMode, indexId);
  if (inIndex !== ".") status.staged.set(path, indexed);
  if (onDisk === "D") status.deleted.push(path);
  else if (onDisk !== ".") status.edited.set(path, indexed);
  if (/^S.(M|.U)/.test(submodule)) status.dirtySubmodules.push(path);
}

function addConflict(status: Status, words: string[]): void {
  const [, , , , ourMode, theirMode, , , ourId, theirId, ...name] = words;
  const ours = versionOf(ourMode, ourId);
  status.conflicts.push({ path: name.join(" "), ours, theirs: versionOf(theirMode, theirId) });
  status.edited.set(name.join(" "), ours);
}

function parseStatus(output: string): Status {
  const status: Status = {
    ...{ head: null, branch: null, staged: new Map(), edited: new Map(), deleted: [], conflicts: [] },
    ...{ untracked: [], repositories: [], dirtySubmodules: [], ignored: [] },
  };
  for (const entry of splitAtNul(output)) {
    const words = entry.split(" ");
    const [kind, header, value = ""] = words;
    const path = entry.slice(2);
    if (kind === "1") addTracked(status, words);
    else if (kind === "u") addConflict(status, words);
    else if (kind === "?") (path.endsWith("/") ? status.repositories : status.untracked).push(withoutSlash(path));
    else if (kind === "!") status.ignored.push(withoutSlash(path));
    else if (header === "branch.oid" && value !== "(initial)") status.head = value;
    else if (header === "branch.head" && value !== "(detached)") status.branch = shown(value);
  }
  return status;
}

const STATUS = ["status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"];

export async function readStatus({ git }: Checkout): Promise<Status> {
  const read = (submodules: string): Promise<string> =>
    git.raw([...STATUS, "--untracked-files=all", "--ignored=matching", `--ignore-submodules=${submodules}`]);
  // A broken submodule makes git give up, which must not hide all other changes.
  return parseStatus(await read("none").catch(() => read("all")));
}

/** The files that git was told not to look at, each with the flag that told it. */
export type Overlooked = Map<RawPath, "--skip-worktree" | "--assume-unchanged">;

export async function overlookedPaths({ git }: Checkout): Promise<Overlooked> {
  const overlooked: Overlooked = new Map();
  for (const [, mark, path = ""] of `\0${await git.raw(["ls-files", "-v", "-z"])}`.matchAll(/\0([a-zS]) ([^\0]+)/g)) {
    if (mark?.toUpperCase() !== "S") overlooked.set(path, "--assume-unchanged");
    // A sparse checkout marks the files that it leaves off the disk, and those are not deleted.
    else if (entryAt(git.folder, path)) overlooked.set(path, "--skip-worktree");
  }
  return overlooked;
}
