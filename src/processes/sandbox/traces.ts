// What a running sandbox needs outside Cockpit's home: placeholders, and a folder for its sockets.

import { randomBytes } from "node:crypto";
import {
  closeSync,
  constants,
  existsSync,
  fstatSync,
  mkdirSync,
  openSync,
  readFileSync,
  readlinkSync,
  rmdirSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import type { HomePaths } from "../../contract/home.ts";
import { entriesOf, isPlaceholder, PLACEHOLDER_MODE } from "../../git/folders.ts";
import { MB } from "../../helpers/bytes.ts";
import { writeWhole } from "../../helpers/files.ts";
import { endTree, markOf } from "../../keeper/process-tree.ts";

export interface SignIn {
  link: string;
  original: string;
}

/** A renewal may have voided the old sign-in, so the new one must not end with the sandbox. */
export function keepRenewed({ link, original }: SignIn): void {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(link, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const renewed = fstatSync(descriptor);
    // In place, as other sandboxes have this very file mounted.
    if (renewed.isFile() && renewed.size < MB && renewed.mtimeMs >= statSync(original).mtimeMs)
      writeFileSync(original, readFileSync(descriptor));
  } catch {
    // It is still a link, or the user has signed out.
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

interface Traces {
  /** Any of them may be a placeholder, which all sandboxes in that folder share. */
  reserved: string[];
  /** Directly in /tmp, as a socket's path must be short. */
  socketFolder: string;
  signIn?: SignIn;
}

const read = (path: string): Traces => JSON.parse(readFileSync(path, "utf8"));

/** A link to the keeper's record. The records are in one folder, so that each can see the others. */
const linkOf = (keeperFolder: string): string => `${keeperFolder}.sandbox`;

/** Git lists no empty folder, so a placeholder is in no diff, checkpoint or commit. */
function reserve(path: string): void {
  try {
    mkdirSync(path, PLACEHOLDER_MODE);
  } catch {
    // Either the name is taken, or the sandbox will fail to protect it, and then does not start.
  }
}

/** They are recorded before they are made. Safe to repeat. Returns the folder for sockets. */
export function leaveTraces(
  { sandboxes }: HomePaths,
  keeperFolder: string,
  reserved: string[],
  signIn?: SignIn,
): string {
  const [link, records, name] = [linkOf(keeperFolder), join(sandboxes, "running"), randomBytes(8).toString("hex")];
  if (!existsSync(link)) {
    mkdirSync(records, { recursive: true, mode: 0o700 });
    rmSync(link, { force: true });
    symlinkSync(join(records, `${name}.json`), link);
    const traces: Traces = { reserved, signIn, socketFolder: `/tmp/cockpit-sandbox-${name}` };
    writeWhole(records, `${name}.json`, JSON.stringify(traces));
  }
  const { socketFolder } = read(link);
  mkdirSync(socketFolder, { recursive: true, mode: 0o700 });
  for (const path of reserved) reserve(path);
  return socketFolder;
}

/** For a keeper that has gone. It does nothing if that one had no sandbox. */
export async function releaseSandbox(keeperFolder: string): Promise<void> {
  const link = linkOf(keeperFolder);
  // Removing a placeholder would free its name for a process that is still inside.
  if (existsSync(link)) await endTree(markOf(keeperFolder), null);
  if (existsSync(link)) removeTraces(readlinkSync(link));
  rmSync(link, { force: true });
}

function removeTraces(record: string): void {
  const { reserved, socketFolder, signIn } = read(record);
  if (signIn) keepRenewed(signIn);
  const others = entriesOf(dirname(record)).filter((path) => path !== record && path.endsWith(".json"));
  const stillNeeded = new Set(others.flatMap((path) => read(path).reserved));
  for (const path of reserved) if (!stillNeeded.has(path) && isPlaceholder(path)) removePlaceholder(path);
  rmSync(socketFolder, { recursive: true, force: true });
  rmSync(record);
}

function removePlaceholder(path: string): void {
  try {
    rmdirSync(path);
  } catch {
    // The agent has made its folder read-only, which must not keep the run from ending.
  }
}
