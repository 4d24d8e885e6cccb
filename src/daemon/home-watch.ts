// Notices when the home, or one of the daemon's own files in it, is deleted or replaced.
import { statSync, watch } from "node:fs";
import type { HomePaths } from "../contract/home.ts";

/** Deleting a home takes a while, and a socket that was made again meanwhile would make that fail. */
const SETTLE_MS = 250;
const POLL_MS = 2000;

function inodeOf(path: string): number | undefined {
  try {
    return statSync(path).ino;
  } catch {
    return undefined;
  }
}

export class HomeWatch {
  private readonly held: [path: string, inode: number | undefined][];

  constructor(private readonly paths: HomePaths) {
    this.held = [this.paths.lock, this.paths.database].map((path) => [path, inodeOf(path)]);
  }

  /** A file that the daemon holds open, and that is no longer at its path. */
  get lostFile(): string | undefined {
    return this.held.find(([path, inode]) => inodeOf(path) !== inode)?.[0];
  }

  /** `look` is called after entries of the home have come or gone. */
  start(look: () => void): void {
    const settled = setTimeout(look, SETTLE_MS).unref();
    // The system allows a user only so many watches.
    const poll = (): void => void setInterval(look, POLL_MS).unref();
    try {
      watch(this.paths.root, (kind) => kind === "rename" && settled.refresh()).on("error", poll);
    } catch {
      poll();
    }
  }
}
