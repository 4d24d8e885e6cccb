// Disk space that is held back, so that a task which has filled the disk can still be ended and removed.
import { randomBytes } from "node:crypto";
import { appendFileSync, statfsSync, statSync, truncateSync } from "node:fs";
import { dirname } from "node:path";
import { toFailure } from "../contract/errors.ts";
import { KB, MB } from "../helpers/bytes.ts";

const MOST_BYTES = 8 * MB;
const SMALL_DISK_SHARE = 1 / 4;
/** What is given back at a time. It is enough for a start, or for a dozen commits. */
const STEP_BYTES = 512 * KB;
const LOW_BYTES = STEP_BYTES / 4;
const LOOK_MS = 250;
const MOST_TRIES = 3;

export class Reserve {
  private isWhole = false;

  constructor(private readonly path: string) {}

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
      for (let added = 0; added < lacking; added += STEP_BYTES) appendFileSync(this.path, step, { mode: 0o600 });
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
    const timer = setInterval(() => this.isDiskFull() && giveMore(), LOOK_MS);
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
      clearInterval(timer);
    }
  }

  private release(): void {
    this.isWhole = false;
    try {
      truncateSync(this.path, Math.max(0, this.size() - STEP_BYTES));
    } catch {
      // There is no reserve, or the disk has a worse fault. The write that needed the room will report it.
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
    return statSync(this.path, { throwIfNoEntry: false })?.size ?? 0;
  }

  private disk(): { total: number; free: number } {
    const { bsize, blocks, bavail, bfree } = statfsSync(dirname(this.path));
    return { total: blocks * bsize, free: (process.getuid?.() === 0 ? bfree : bavail) * bsize };
  }
}
