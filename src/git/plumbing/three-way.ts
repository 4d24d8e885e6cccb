// Merging two changes of a file, without a checkout.
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Checkout } from "./checkout.ts";
import { withScratchFolder } from "./objects.ts";
import type { Version } from "./trees.ts";

const isPlainFile = (version: Version): version is string => version?.startsWith("100") ?? false;

const modeOf = (version: string): string => version.slice(0, 6);

/** `ours` with the change from `base` to `theirs`. Undefined if they conflict. */
export async function mergeVersions(
  { git }: Checkout,
  ours: Version,
  base: Version,
  theirs: Version,
): Promise<Version | undefined> {
  if (ours === base || ours === theirs) return theirs;
  if (theirs === base) return ours;
  if (!isPlainFile(ours) || !isPlainFile(base) || !isPlainFile(theirs)) return undefined;
  return withScratchFolder(async (folder) => {
    const paths = await Promise.all(
      [ours, base, theirs].map(async (side, index) => {
        const path = join(folder, String(index));
        await writeFile(path, await git.bytes(["cat-file", "blob", side.slice(7)]));
        return path;
      }),
    );
    if ((await git.ask("merge-file", "--quiet", ...paths)) === null) return undefined;
    const id = await git.raw(["hash-object", "-w", "--stdin"], await readFile(join(folder, "0"), "latin1"));
    return `${modeOf(modeOf(ours) === modeOf(base) ? theirs : ours)} ${id.trim()}`;
  });
}
