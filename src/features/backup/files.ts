// Files in a backup: for their owner only, and on the disk before it gets its name.

import { constants } from "node:fs";
import { chmod, copyFile, lstat, mkdir, readdir, readlink, symlink } from "node:fs/promises";
import { join } from "node:path";
import { systemCodeOf } from "../../helpers/errors.ts";
import { flush } from "../../helpers/flush.ts";

const OWNER = 0o700;

/** Tasks work on meanwhile, so what has just gone is passed over, as are sockets and pipes. `fs.cp` fails on both. */
export async function copyTree(from: string, to: string): Promise<void> {
  try {
    const entry = await lstat(from);
    if (entry.isSymbolicLink()) {
      await symlink(await readlink(from), to);
    } else if (entry.isDirectory()) {
      await copyFolder(from, to);
    } else if (entry.isFile()) {
      await copyFile(from, to, constants.COPYFILE_FICLONE);
      await chmod(to, entry.mode & OWNER);
      await flush(to);
    }
  } catch (error) {
    if (systemCodeOf(error) !== "ENOENT" || (await lstat(from).catch(() => null))) throw error;
  }
}

async function copyFolder(from: string, to: string): Promise<void> {
  const names = await readdir(from);
  await mkdir(to, { recursive: true, mode: OWNER });
  for (const name of names) await copyTree(join(from, name), join(to, name));
  await flush(to);
}
