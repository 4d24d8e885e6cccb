// Keeping git objects in folders of Cockpit's, so that the user's repository does not grow.
import { existsSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { CockpitError } from "../../contract/errors.ts";
import type { Git } from "../git.ts";
import { removeFromBeforeBoot } from "../stale-files.ts";
import { type Checkout, joinedByNul, quotedForGit, type RawPath } from "./checkout.ts";
import { readIndex, type Versions, writeIndex } from "./trees.ts";

const usingObjects = (git: Git, [own = "", ...others]: string[]): Git =>
  git.with({
    GIT_OBJECT_DIRECTORY: own,
    GIT_ALTERNATE_OBJECT_DIRECTORIES: others.map(quotedForGit).join(delimiter),
  });

/** The same checkout, writing new objects to that folder. */
export function storingIn(checkout: Checkout, folder: string): Checkout {
  const objectFolders = [folder, ...checkout.objectFolders];
  return { ...checkout, objectFolders, git: usingObjects(checkout.git, objectFolders) };
}

const SCRATCH = "cockpit-git-";

/** A killed daemon leaves its scratch folders. They stay until a reboot, as its git commands may still use them. */
export const removeOldScratchFolders = (): Promise<void> =>
  removeFromBeforeBoot(tmpdir(), new RegExp(`^${SCRATCH}\\w{6}$`));

export async function withScratchFolder<Result>(use: (folder: string) => Promise<Result>): Promise<Result> {
  const folder = await mkdtemp(join(tmpdir(), SCRATCH));
  try {
    return await use(folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** For work whose objects are not needed afterwards. */
export const withScratchObjects = <Result>(
  checkout: Checkout,
  use: (scratch: Checkout) => Promise<Result>,
): Promise<Result> => withScratchFolder((folder) => use(storingIn(checkout, folder)));

/** `use` gets a git with an index of its own, which starts empty. */
export const withScratchIndex = <Result>(git: Git, use: (staging: Git, path: string) => Promise<Result>) =>
  withScratchFolder<Result>((folder) => {
    const path = join(folder, "index");
    // A split index would leave its shared half in the repository.
    return use(git.with({ GIT_INDEX_FILE: path }).configured("core.splitIndex=false"), path);
  });

/** Gives an object folder its own copy of each of these objects, which the checkout can read. */
export async function copyObjects({ git, objectFolders }: Checkout, ids: string[], folder: string): Promise<void> {
  const notLoose = [...new Set(ids)].filter((id) => !existsSync(join(folder, id.slice(0, 2), id.slice(2))));
  if (notLoose.length === 0) return;
  // A partial clone would otherwise ask its remote for each object that the folder lacks.
  const alone = usingObjects(git, [folder]).with({ GIT_NO_LAZY_FETCH: "1", GIT_ALLOW_PROTOCOL: "" });
  const found = await alone.output(["cat-file", "--batch-check"], `${notLoose.join("\n")}\n`);
  const missing = found.match(/^\w+(?= missing$)/gm);
  if (!missing) return;
  const packing = usingObjects(git, [folder, ...objectFolders.filter((other) => other !== folder)]);
  await packing.output(["pack-objects", "--quiet", join(folder, "pack", "pack")], `${missing.join("\n")}\n`);
}

export const copyIntoRepository = (checkout: Checkout, ids: string[]): Promise<void> =>
  copyObjects(checkout, ids, join(checkout.commonFolder, "objects"));

const hashTogether = (checkout: Checkout, paths: RawPath[], tracked: Versions): Promise<Versions> =>
  withScratchIndex(checkout.git.configured("core.safecrlf=false", "core.ignoreStat=false"), async (staging) => {
    // Git takes a file's mode and line endings from its entry in the index, on systems where the disk cannot say.
    const entries = paths.map((path) => [path, tracked.get(path) ?? null] as const).filter(([, version]) => version);
    await writeIndex(staging, checkout, new Map(entries));
    await staging.raw(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], joinedByNul(paths));
    return readIndex(staging);
  });

/** The versions that `git add` would store. A path that git cannot take is missing from the result. */
export async function hashFiles(checkout: Checkout, paths: RawPath[], tracked: Versions): Promise<Versions> {
  if (paths.length === 0) return new Map();
  try {
    return await hashTogether(checkout, paths, tracked);
  } catch (error) {
    if (!(error instanceof CockpitError && error.code === "git_failed")) throw error;
    if (paths.length === 1) return new Map();
    // One bad file fails them all, so it is found by halving.
    const half = Math.ceil(paths.length / 2);
    const first = await hashFiles(checkout, paths.slice(0, half), tracked);
    return new Map([...first, ...(await hashFiles(checkout, paths.slice(half), tracked))]);
  }
}
