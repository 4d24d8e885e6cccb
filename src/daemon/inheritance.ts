// What the daemon inherits from the command that happened to start it, and would pass on to every task.
import { execFile } from "node:child_process";
import { getPriority, setPriority } from "node:os";
import { promisify } from "node:util";

/** The usual soft limit. Node has already raised its own to the hard limit, and cannot raise that. */
const ENOUGH_OPEN_FILES = 1024;
const BOUNDS = { f: "file size", t: "processor time", v: "memory" };

export function resetInheritedState(): void {
  process.umask((process.umask(0o022) & 0o077) | 0o022);
  try {
    if (getPriority() > 0) setPriority(0);
  } catch {
    // Most users may only lower a priority. `doctor` then names it.
  }
}

/** The limits that the daemon could not reset. */
export async function inheritedLimits(): Promise<string[]> {
  const script = ["n", ...Object.keys(BOUNDS)].map((flag) => `ulimit -${flag}`).join("; ");
  const [openFiles, ...bounds] = (await promisify(execFile)("/bin/sh", ["-c", script])).stdout.split("\n");
  return [
    ...(getPriority() > 0 ? [`a low priority (nice ${getPriority()})`] : []),
    ...(Number(openFiles) < ENOUGH_OPEN_FILES ? [`only ${openFiles} open files (ulimit -n)`] : []),
    ...Object.entries(BOUNDS).flatMap(([flag, what], index) =>
      bounds[index] === "unlimited" ? [] : `a limit on ${what} (ulimit -${flag} ${bounds[index]})`,
    ),
  ];
}
