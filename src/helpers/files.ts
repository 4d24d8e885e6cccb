// Paths, and writing files so that a crash leaves them whole.

import { renameSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { join, resolve } from "node:path";

// Loaded only if need be, as most commands have HOME.
const homedir = (): string => process.env.HOME || require("node:os").homedir();

export const absolutePath = (path: string): string => resolve(path.replace(/^~(?=\/|$)/, homedir));

/** True for the folder itself too. Both paths must be resolved. */
export const isInside = (path: string, folder: string): boolean => `${path}/`.startsWith(join(folder, "/"));

/** A URL is left as it is, for the daemon to refuse by name. */
export const isUrl = (text: string): boolean => /^[a-z][a-z0-9+.-]*:\/\//i.test(text);

/** A reader never sees half of it. */
export function writeWhole(folder: string, name: string, content: string | Buffer, mode = 0o600): void {
  const path = join(folder, name);
  writeFileSync(`${path}.new`, content, { mode });
  renameSync(`${path}.new`, path);
}

/** Settles once a file, or a folder's list of names, is on the disk. */
export async function flush(path: string | Buffer): Promise<void> {
  const file = await open(path);
  await file.sync().finally(() => file.close());
}
