import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { programPath } from "../contract/built.ts";
import { storageError } from "../contract/errors.ts";
import { flush } from "../helpers/flush.ts";
import { KeyedLock } from "../helpers/keyed-lock.ts";

const originals = new KeyedLock();

/**
 * Copies an open database to the disk without holding up its users. The copy has no free pages, where deleted
 * environments linger. No other copy of that database is under way until `use` has returned.
 */
export function withCopy<Result>(from: string, to: string, use: () => Result): Promise<Result> {
  return originals.hold(from, async () => {
    const { Worker } = await import("node:worker_threads");
    await writeFile(to, "", { mode: 0o600, flag: "wx" });
    const [status] = await once(new Worker(programPath("copier"), { workerData: { from, to } }), "exit").catch(
      (error: unknown) => Promise.reject(storageError(error)),
    );
    if (status !== 0) throw storageError(new Error("the copy was cut short"));
    await flush(to);
    return use();
  });
}
