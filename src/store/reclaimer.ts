// Gives the space of whatever was deleted from the database back to the disk, without holding up other work.

import { setImmediate as yieldToOthers } from "node:timers/promises";
import { MB } from "../helpers/bytes.ts";
import { type Log, messageOf } from "../helpers/errors.ts";
import type { Database } from "./database.ts";

/** Less than this is soon used again. */
const LEAST_BYTES = MB;
const PAGES_PER_COMMIT = 128;
const WAIT_MS = 1000;

export class Reclaimer {
  private timer: NodeJS.Timeout | undefined;
  private isStopped = false;

  constructor(
    private readonly database: Database,
    private readonly log: Log,
  ) {}

  start(): void {
    this.database.onWrite = () => this.shrinkSoon();
    this.shrinkSoon();
  }

  stop(): void {
    this.isStopped = true;
    clearTimeout(this.timer);
  }

  private shrinkSoon(): void {
    if (!this.isStopped) this.timer ??= setTimeout(() => void this.shrink(), WAIT_MS).unref();
  }

  /** Each commit moves a few pages from the file's end into its gaps, so this needs almost no room on the disk. */
  private async shrink(): Promise<void> {
    try {
      const isWorthIt = this.pragma("freelist_count") * this.pragma("page_size") >= LEAST_BYTES;
      while (isWorthIt && !this.isStopped && this.pragma("auto_vacuum") !== 0 && this.pragma("freelist_count") > 0) {
        this.database.all(`PRAGMA incremental_vacuum(${PAGES_PER_COMMIT})`);
        this.database.emptyLog();
        await yieldToOthers();
      }
    } catch (error) {
      this.log.info(`The database's free space stays until a later change: ${messageOf(error)}`);
    }
    this.timer = undefined;
  }

  private pragma(name: string): number {
    return this.database.column<number>(`PRAGMA ${name}`)[0] ?? 0;
  }
}
