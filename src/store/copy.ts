import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { programPath } from "../contract/built.ts";
import { storageError } from "../contract/errors.ts";

/** Copies an open database without holding up its users. The copy has no free pages, where deleted environments linger. */
export async function copyDatabase(from: string, to: string): Promise<void> {
  const { Worker } = await import("node:worker_threads");
  await writeFile(to, "", { mode: 0o600, flag: "wx" });
  const [status] = await once(new Worker(programPath("copier"), { workerData: { from, to } }), "exit").catch(
    (error: unknown) => Promise.reject(storageError(error)),
  );
  if (status !== 0) throw storageError(new Error("the copy was cut short"));
}
