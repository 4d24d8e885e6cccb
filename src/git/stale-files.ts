// What git and Cockpit leave behind when the machine stops in the middle of their work.
import { lstat, readdir, rm } from "node:fs/promises";
import { uptime } from "node:os";
import { join } from "node:path";

/** Git's locks, and the draft that it writes while it holds the one on packed refs. */
const LOCK = /\.lock$|^packed-refs\.new$/;

const namesIn = (folder: string, recursive = false): Promise<string[]> =>
  readdir(folder, { recursive }).catch(() => []);

/** No process can still be using what was last changed before the machine started. One that cannot go is left. */
export async function removeFromBeforeBoot(folder: string, pattern: RegExp, recursive = false): Promise<void> {
  const bootedAt = Date.now() - uptime() * 1000;
  for (const name of (await namesIn(folder, recursive)).filter((one) => pattern.test(one))) {
    const path = join(folder, name);
    const entry = await lstat(path).catch(() => null);
    if (entry && entry.mtimeMs < bootedAt) await rm(path, { recursive: true }).catch(() => {});
  }
}

async function removeLocks(commonFolder: string): Promise<void> {
  const worktrees = (await namesIn(join(commonFolder, "worktrees"))).map((name) => join("worktrees", name));
  for (const folder of [".", "reftable", ...worktrees]) await removeFromBeforeBoot(join(commonFolder, folder), LOCK);
  await removeFromBeforeBoot(join(commonFolder, "refs"), LOCK, true);
}

const sweeps = new Map<string, Promise<void>>();

/** Git refuses to work beside a lock, however old. No daemon outlives a reboot, so each looks at a repository once. */
export function removeStaleLocks(commonFolder: string): Promise<void> {
  const sweep = sweeps.get(commonFolder) ?? removeLocks(commonFolder);
  sweeps.set(commonFolder, sweep);
  return sweep;
}
