// Disk space that is held back, so that a task which has filled the disk can still be ended and removed.
import { randomBytes } from "node:crypto";
import { appendFileSync, existsSync, statfsSync, statSync, truncateSync } from "node:fs";
import { toFailure } from "../contract/errors.ts";
import type { HomePaths } from "../contract/home.ts";
import { KB, MB } from "../helpers/bytes.ts";

const MOST_BYTES = 8 * MB;
const SMALL_DISK_SHARE = 1 / 4;
/** What is given back at a time. It is enough for a start, and for several commits. */
const STEP_BYTES = 512 * KB;
const LOW_BYTES = STEP_BYTES / 4;
/** The pause doubles after each look that finds the disk full, or a git that eats all room would drain the reserve. */
const FIRST_LOOK_MS = 500;
const MOST_TRIES = 3;

export class Reserve {
  private isWhole = false;

  constructor(private readonly paths: HomePaths) {}

  /** Takes space only while as much again stays free. */
  refill(): void {
    if (this.isWhole) return;
    try {
      const { total, free } = this.disk();
      const wanted = Math.min(MOST_BYTES, total * SMALL_DISK_SHARE);
      const lacking = wanted - this.size();
      if (lacking > 0 && free - lacking < wanted) return;
      // Zeros would take no space on a file system that compresses.
      const step = lacking > 0 ? randomBytes(STEP_BYTES) : "";
      for (let added = 0; added < lacking; added += STEP_BYTES)
        appendFileSync(this.paths.reserve, step, { mode: 0o600 });
      this.isWhole = true;
    } catch {
      // The next change tries again.
    }
  }

  /** Returns whether the disk was full. */
  releaseIfFull(): boolean {
    const isFull = this.isDiskFull();
    if (isFull) this.release();
    return isFull;
  }

  /**
   * Keeps some room free for as long as `work` lasts, and repeats it if it still runs out. If room that was given is
   * taken again, a task is probably still writing, so `endWriters` comes before any more is given.
   */
  async spendOn<Result>(work: () => Result, endWriters: () => Promise<unknown>): Promise<Awaited<Result>> {
    let hasGiven = this.releaseIfFull();
    let giving: Promise<void> | undefined;
    const giveMore = (): Promise<void> => {
      const released = (): void => {
        giving = undefined;
        hasGiven = true;
        this.release();
      };
      giving ??= (hasGiven ? endWriters() : Promise.resolve()).then(released, released);
      return giving;
    };
    const look = (pause: number): void => {
      const next = this.isDiskFull() ? 2 * pause : pause;
      if (next > pause) void giveMore();
      timer = setTimeout(look, next, next);
    };
    let timer = setTimeout(look, FIRST_LOOK_MS, FIRST_LOOK_MS);
    try {
      for (let tries = 1; ; tries++) {
        try {
          return await work();
        } catch (error) {
          if (tries === MOST_TRIES || toFailure(error).code !== "storage_error") throw error;
          await giveMore();
        }
      }
    } finally {
      clearTimeout(timer);
    }
  }

  private release(): void {
    this.isWhole = false;
    try {
      const size = this.size();
      if (size === 0) return;
      truncateSync(this.paths.reserve, Math.max(0, size - STEP_BYTES));
      // Any program can take free space. SQLite's log keeps what it is given, and ignores zeros at its end.
      const log = `${this.paths.database}-wal`;
      if (existsSync(log)) appendFileSync(log, Buffer.alloc(STEP_BYTES / 2));
    } catch {
      // Another program took the room first, or the disk has a worse fault. The write that needed it will say so.
    }
  }

  private isDiskFull(): boolean {
    try {
      const { total, free } = this.disk();
      // Some network file systems report no sizes.
      return total > 0 && free < LOW_BYTES;
    } catch {
      return false;
    }
  }

  private size(): number {
    return statSync(this.paths.reserve, { throwIfNoEntry: false })?.size ?? 0;
  }

  private disk(): { total: number; free: number } {
    const { bsize, blocks, bavail, bfree } = statfsSync(this.paths.root);
    return { total: blocks * bsize, free: (process.getuid?.() === 0 ? bfree : bavail) * bsize };
  }
}
