// Comparing and building git trees.
import type { Git } from "../git.ts";
import { type Checkout, joinedByNul, pathOfEntry, quotedForGit, type RawPath } from "./checkout.ts";

/** What a path holds, as "MODE OBJECT_ID". Null when there is no file. */
export type Version = string | null;

export type Versions = Map<RawPath, Version>;

export interface PathChange {
  path: RawPath;
  before: Version;
  after: Version;
}

export const versionOf = (mode = "0", id = ""): Version => (Number(mode) === 0 ? null : `${mode} ${id}`);

/** A tree holds only the commit that a submodule is at, and none of its files. */
export const isSubmodule = (version: Version | undefined): boolean => version?.startsWith("160000") ?? false;

/** The objects that these versions need. */
export const objectIdsOf = (versions: Iterable<Version>): string[] =>
  [...versions].flatMap((version) => (version && !isSubmodule(version) ? version.slice(7) : []));

export const outcomeOf = (changes: PathChange[]): Versions => new Map(changes.map(({ path, after }) => [path, after]));

export const reversed = ({ path, before, after }: PathChange): PathChange => ({ path, before: after, after: before });

export const COMPARE_TREES = ["diff-tree", "-r", "--no-renames", "--ignore-submodules=none"];

/** Reads the output of `diff-tree -z` in its raw format. */
export const parseChanges = (output: string): PathChange[] =>
  [...output.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]+)\0/g)].map(([, oldMode, newMode, oldId, newId, path]) => ({
    path: path ?? "",
    before: versionOf(oldMode, oldId),
    after: versionOf(newMode, newId),
  }));

/** Either side may be a commit or a tree. */
export const changesBetween = async ({ git }: Checkout, from: string, to: string): Promise<PathChange[]> =>
  from === to ? [] : parseChanges(await git.about([from, to], [...COMPARE_TREES, "-z", from, to]));

export const pathsBetween = async (checkout: Checkout, from: string, to: string): Promise<RawPath[]> =>
  (await changesBetween(checkout, from, to)).map(({ path }) => path);

export const versionsIn = async (checkout: Checkout, tree: string): Promise<Versions> =>
  outcomeOf(await changesBetween(checkout, checkout.emptyTree, tree));

/** Unlike `versionsIn`, it reads only the folders of these paths. `tree` is an object's id. */
export async function versionsAt({ git }: Checkout, tree: string, paths: RawPath[]): Promise<Versions> {
  const script = [...paths.map((path) => `ls ${tree} ${quotedForGit(path)}`), "done\n"].join("\n");
  const lines = (await git.configured("core.ignoreCase=false").raw(["fast-import", "--quiet", "--done"], script)).split(
    "\n",
  );
  const versionIn = (line = ""): Version => {
    const [mode, kind, id] = line.split(/\s/);
    return mode === "missing" || kind === "tree" ? null : versionOf(mode, id);
  };
  return new Map(paths.map((path, index) => [path, versionIn(lines[index])]));
}

/** The files and folders of `tree` that `base` does not have in the same place, and the tree itself. */
export async function objectsBeyond({ git }: Checkout, base: string, tree: string): Promise<string[]> {
  if (base === tree) return [];
  const changes = parseChanges(await git.raw([...COMPARE_TREES, "-t", "-z", base, tree]));
  return [tree, ...objectIdsOf(changes.map(({ after }) => after))];
}

/** Deletions come first, so that a file can take the place of a folder. */
const deletionsFirst = (versions: Versions): [RawPath, Version][] =>
  [...versions].sort(([, one], [, other]) => Number(one !== null) - Number(other !== null));

const UNUSED_REF = "refs/cockpit/overlay";

/**
 * The tree with those paths replaced. Unlike an index, `fast-import` reads only the folders that change, which makes
 * it fast in a large repository. The closing `reset` keeps it from writing the ref, and so does `--done` if cut short.
 */
export async function overlay({ git }: Checkout, tree: string, versions: Versions): Promise<string> {
  if (versions.size === 0) return tree;
  const edits = deletionsFirst(versions).map(([path, version]) =>
    version ? `M ${version} ${quotedForGit(path)}` : `D ${quotedForGit(path)}`,
  );
  const script = [
    `commit ${UNUSED_REF}\ncommitter Cockpit <> 0 +0000\ndata 0\nM 040000 ${tree} ""`,
    edits.join("\n"),
    `ls ""\n\nreset ${UNUSED_REF}\n\ndone\n`,
  ];
  const listing = await git
    .configured("core.ignoreCase=false")
    .raw(["fast-import", "--quiet", "--done"], script.join("\n"));
  return listing.split(/\s/)[2] ?? "";
}

/** Sets entries of git's index, without looking at any file. */
export async function writeIndex(git: Git, { emptyTree }: Checkout, versions: Versions): Promise<void> {
  if (versions.size === 0) return;
  const absent = `0 ${"0".repeat(emptyTree.length)}`;
  const lines = deletionsFirst(versions).map(([path, version]) => `${version ?? absent}\t${path}`);
  await git.raw(["update-index", "-z", "--index-info"], joinedByNul(lines));
}

export async function readIndex(git: Git): Promise<Versions> {
  const entries = await git.rawEntries(["ls-files", "--stage", "-z"]);
  return new Map(entries.map((entry) => [pathOfEntry(entry), versionOf(...entry.split(" ", 2))]));
}
