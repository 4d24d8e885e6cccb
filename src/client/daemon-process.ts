// The daemon as the system sees it, for when it does not answer: by /proc on Linux, and by `ps` elsewhere.
import { execFileSync } from "node:child_process";
import { readFileSync, realpathSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import type { HomePaths } from "../contract/home.ts";

const KILL_WAIT_MS = 5000;
const POLL_MS = 10;

export interface DaemonProcess {
  pid: number;
  /** Stopped by a signal or a debugger. */
  isFrozen: boolean;
}

/** A process's state, command and environment, as `ps` prints them. */
function listingOf(pid: number): string {
  if (process.platform !== "linux") {
    return execFileSync("/bin/ps", ["-Eww", "-o", "stat=,command=", "-p", String(pid)], { encoding: "utf8" });
  }
  const [stat = "", ...rest] = ["stat", "cmdline", "environ"].map((name) =>
    readFileSync(`/proc/${pid}/${name}`, "utf8"),
  );
  return [stat[stat.lastIndexOf(")") + 2], ...rest].join(" ").replaceAll("\0", " ");
}

/** Null unless the listing is a daemon's. */
export function readListing(listing: string): { home: string; isFrozen: boolean } | null {
  const [, state, home] = /^\s*(\S)\S* .*daemon\.cjs .*?\bCOCKPIT_HOME=(.*?)(?: \w+=|\s*$)/s.exec(listing) ?? [];
  return home ? { home, isFrozen: state === "T" || state === "t" } : null;
}

/** The recorded pid may be left from a crash, and be another program's by now. */
export function findDaemon({ root, runtime }: HomePaths): DaemonProcess | null {
  try {
    const { pid } = JSON.parse(readFileSync(runtime, "utf8"));
    const found = readListing(listingOf(pid));
    return found && realpathSync(found.home) === realpathSync(root) ? { pid, isFrozen: found.isFrozen } : null;
  } catch {
    // No daemon is recorded, or its process has ended.
    return null;
  }
}

/** Nothing is lost, as a daemon may be killed at any moment. */
export async function killDaemon(paths: HomePaths, pid: number): Promise<void> {
  process.kill(pid, "SIGKILL");
  const giveUpAt = Date.now() + KILL_WAIT_MS;
  while (findDaemon(paths)?.pid === pid && Date.now() < giveUpAt) await delay(POLL_MS);
}
