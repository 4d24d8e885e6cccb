// The daemon's process: starting it, and finding and killing one that does not answer.
import { execFileSync, spawn } from "node:child_process";
import { closeSync, mkdirSync, openSync, readFileSync, realpathSync, renameSync, statSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { nodeCommand, programPath } from "../contract/built.ts";
import { CockpitError } from "../contract/errors.ts";
import type { HomePaths } from "../contract/home.ts";
import type { StartNotice } from "../contract/wire.ts";
import { MB } from "../helpers/bytes.ts";
import { type Environment, MARK_VARIABLE, SUPERVISOR_MARK, withSystemFolders } from "../helpers/environment.ts";
import { messageOf } from "../helpers/errors.ts";

const LOG_BYTES = 5 * MB;
const KILL_WAIT_MS = 5000;
const POLL_MS = 10;

/** It keeps nothing of its starter's but who the user is and whom they trust, as each task brings its environment. */
export function daemonEnvironment({ root }: HomePaths): Environment {
  const kept = Object.entries(process.env as Environment).filter(([name]) =>
    /^(HOME|USER|LOGNAME|SHELL|LANG|NODE_EXTRA_CA_CERTS)$/.test(name),
  );
  return {
    ...Object.fromEntries(kept),
    PATH: withSystemFolders(process.env.PATH),
    COCKPIT_HOME: root,
    [MARK_VARIABLE]: SUPERVISOR_MARK,
  };
}

function openLog({ root, log }: HomePaths): number {
  try {
    mkdirSync(root, { recursive: true, mode: 0o700 });
    if ((statSync(log, { throwIfNoEntry: false })?.size ?? 0) > LOG_BYTES) renameSync(log, `${log}.old`);
    return openSync(log, "a", 0o600);
  } catch (error) {
    throw new CockpitError(
      "cockpit_unreachable",
      `The daemon cannot start, because ${root} cannot be written (${messageOf(error)}). Check COCKPIT_HOME, or run outside any sandbox.`,
    );
  }
}

/** Null if the daemon died without a word. Of several that start at once, all but one find it "alreadyRunning". */
export async function launchDaemon(paths: HomePaths): Promise<"listening" | "alreadyRunning" | null> {
  const log = openLog(paths);
  const daemon = spawn(nodeCommand(), [programPath("daemon")], {
    cwd: "/",
    env: daemonEnvironment(paths),
    detached: true,
    stdio: ["ignore", "pipe", log],
  });
  closeSync(log);
  const notice = await new Promise<StartNotice | null>((resolve, reject) => {
    daemon.stdout?.once("data", (line: Buffer) => resolve(JSON.parse(line.toString())));
    daemon.on("close", () => resolve(null)).on("error", reject);
  });
  daemon.stdout?.destroy();
  daemon.unref();
  if (notice && !notice.ok) throw new CockpitError(notice.code, notice.error);
  return notice?.data.outcome ?? null;
}

interface DaemonProcess {
  pid: number;
  /** Stopped by a signal or a debugger. */
  isFrozen: boolean;
}

/** A process's state, command and environment, as `ps` prints them. On Linux they come from /proc. */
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
