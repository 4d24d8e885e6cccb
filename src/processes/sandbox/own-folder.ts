// What Cockpit keeps for one task's sandbox. Its temporary and agent folders are writable from inside.
import { mkdirSync } from "node:fs";
import { rmdir } from "node:fs/promises";
import { join } from "node:path";
import type { HomePaths } from "../../contract/home.ts";
import type { Said } from "../../contract/sentences/said.ts";
import { deleteFolder } from "../../git/remove-worktree.ts";
import { writeWhole } from "../../helpers/files.ts";

const HOSTS_FILE = "hosts.json";

export const sandboxFolderOf = ({ sandboxes }: HomePaths, ownerId: string): string => join(sandboxes, ownerId);

export const temporaryFolderOf = (paths: HomePaths, ownerId: string): string =>
  join(sandboxFolderOf(paths, ownerId), "tmp");

export const hostsFileOf = (paths: HomePaths, ownerId: string): string =>
  join(sandboxFolderOf(paths, ownerId), HOSTS_FILE);

/** Keepers read this at each connection, so a change needs no restart and no daemon. */
export function publishHosts(paths: HomePaths, ownerId: string, hosts: string[]): void {
  const folder = sandboxFolderOf(paths, ownerId);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeWhole(folder, HOSTS_FILE, JSON.stringify(hosts));
}

/** For a closed task. Its agent's folder stays, as it may hold the only copy of a session. Returns any warning. */
export const discardTemporaryFiles = (paths: HomePaths, ownerId: string): Promise<Said | undefined> =>
  deleteFolder(temporaryFolderOf(paths, ownerId));

/** Returns any warning. */
export async function discardSandbox(paths: HomePaths, ownerId: string): Promise<Said | undefined> {
  await rmdir(join(paths.media, ownerId)).catch(() => {});
  return deleteFolder(sandboxFolderOf(paths, ownerId));
}
