// Storing files from the disk as git objects.
import { CockpitError } from "../../contract/errors.ts";
import type { Checkout } from "./checkout.ts";
import { withScratchIndex } from "./objects.ts";
import { joinedByNul, type RawPath } from "./paths.ts";
import { readIndex, type Versions, writeIndex } from "./trees.ts";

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
