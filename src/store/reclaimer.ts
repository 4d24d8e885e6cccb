// Gives the space of whatever was deleted from the database back to the disk, without holding up other work.
import { closeSync, fstatSync, fsyncSync, ftruncateSync, openSync, renameSync } from "node:fs";
import { rm, statfs } from "node:fs/promises";
import { dirname } from "node:path";
import { setImmediate as yieldToOthers } from "node:timers/promises";
import { MB } from "../helpers/bytes.ts";
import { messageOf } from "../helpers/errors.ts";
import type { Log } from "../helpers/log.ts";
import { withCopy } from "./copy.ts";
import type { Database } from "./database.ts";
import { openDatabase } from "./open.ts";

/** Less than this is soon used again. */
const LEAST_BYTES = MB;
const PAGES_PER_COMMIT = 128;
const SHORTEST_WAIT_MS = 1000;
const LONGEST_WAIT_MS = 600_000;
/** A rebuild copies all that is left, so it must win at least this share of the file. */
const REBUILD_SHARE = 0.1;
/** What a rebuild leaves free on the disk for the tasks that work meanwhile. */
const SPARE_BYTES = 4 * MB;

/** A closed connection keeps its file open until its statements are collected, so the old file is emptied too. */
function replaceFile(path: string, replacement: string): void {
  const [old, folder] = [openSync(path, "r+"), openSync(dirname(path), "r")];
  try {
    renameSync(replacement, path);
    fsyncSync(folder);
    if (fstatSync(old).nlink === 0) ftruncateSync(old);
  } finally {
    for (const file of [old, folder]) closeSync(file);
  }
}

export class Reclaimer {
  private timer: NodeJS.Timeout | undefined;
  private waitMs = SHORTEST_WAIT_MS;
  private isStopped = false;
  private readonly draft: string;

  constructor(
    private readonly database: Database,
    private readonly path: string,
    private readonly log: Log,
  ) {
    this.draft = `${path}.rebuilt`;
  }

  start(): void {
    this.database.onWrite = () => this.lookSoon();
    this.lookSoon();
  }

  stop(): void {
    this.isStopped = true;
    clearTimeout(this.timer);
  }

  private lookSoon(): void {
    if (this.timer || this.isStopped) return;
    this.timer = setTimeout((writes) => void this.look(writes), this.waitMs, this.database.writes).unref();
  }

  private async look(earlierWrites: number): Promise<void> {
    let isDone = true;
    try {
      if (this.pragma("auto_vacuum") !== 0) await this.shrink();
      else isDone = await this.rebuild(earlierWrites);
    } catch (error) {
      this.log.info(`The database's free space stays until a later change: ${messageOf(error)}`);
      this.waitLonger();
    }
    this.timer = undefined;
    if (!isDone) this.lookSoon();
  }

  /** Each commit moves a few pages from the file's end into its gaps, so this needs almost no room on the disk. */
  private async shrink(): Promise<void> {
    if (this.bytesOf("freelist_count") < LEAST_BYTES) return;
    while (!this.isStopped && this.pragma("freelist_count") > 0) {
      this.database.all(`PRAGMA incremental_vacuum(${PAGES_PER_COMMIT})`);
      this.database.emptyLog();
      await yieldToOthers();
    }
    this.waitMs = SHORTEST_WAIT_MS;
  }

  /**
   * The first release's database cannot shrink, so once it is replaced by a copy that can. That is only right if
   * nothing was written while it was copied. Returns false if it has to wait for a quieter moment.
   */
  private async rebuild(earlierWrites: number): Promise<boolean> {
    const { database, path, draft } = this;
    if (database.writes !== earlierWrites) return false;
    const [free, size] = [this.bytesOf("freelist_count"), this.bytesOf("page_count")];
    const revision = this.revision();
    await rm(draft, { force: true });
    if (free < Math.max(LEAST_BYTES, size * REBUILD_SHARE)) return true;
    const { bavail, bsize } = await statfs(path);
    if (bavail * bsize < size - free + SPARE_BYTES) throw new Error("the disk has no room for a copy of the rest");
    try {
      return await withCopy(path, draft, () => {
        const isCurrent = !this.isStopped && this.revision() === revision;
        if (isCurrent) this.swap();
        else this.waitLonger();
        return isCurrent;
      });
    } finally {
      // The next daemon may be writing its own draft.
      if (!this.isStopped) await rm(draft, { force: true });
    }
  }

  /** Both files hold the same, so a crash at any step loses nothing. */
  private swap(): void {
    const { database, path } = this;
    // This removes the log, which the new file must not meet. It fails while any other program has the database open.
    const [mode] = database.column("PRAGMA journal_mode = DELETE");
    if (mode !== "delete") throw new Error("the database's log is in use");
    database.reopen(() => {
      try {
        replaceFile(path, this.draft);
      } catch (error) {
        this.log.error("Could not put the rebuilt database in place", error);
      }
      return openDatabase(path);
    });
    this.waitMs = SHORTEST_WAIT_MS;
  }

  private waitLonger(): void {
    this.waitMs = Math.min(this.waitMs * 2, LONGEST_WAIT_MS);
  }

  /** Differs after any change, be it by this daemon or by another program. */
  private revision(): string {
    return [this.database.column("SELECT total_changes()"), this.pragma("data_version")].join();
  }

  private bytesOf(pages: "freelist_count" | "page_count"): number {
    return this.pragma(pages) * this.pragma("page_size");
  }

  private pragma(name: string): number {
    return this.database.column<number>(`PRAGMA ${name}`)[0] ?? 0;
  }
}
