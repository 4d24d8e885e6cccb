// The system's list of processes: /proc on Linux, and `ps` elsewhere.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { MARK_VARIABLE } from "../../helpers/environment.ts";
import type { ProcessIdentity } from "../wire.ts";

export interface ProcessEntry extends ProcessIdentity {
  parent: number;
  group: number;
  /** Known only on Linux. */
  session?: number;
  /** The process group that has this process's terminal. */
  foregroundGroup: number;
  mark(): string | undefined;
}

export const hasProcFolder = process.platform === "linux";

/** On macOS, `ps` does not show the environment of the system's own programs, such as /bin/zsh. */
export const hidesSomeMarks = !hasProcFolder;

/** Empty for a process that has just ended, or that is another user's. */
export function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "utf8");
  } catch {
    return "";
  }
}

/** Empty for a process that has just ended. */
export function threadsOf(pid: number): string[] {
  try {
    return readdirSync(`/proc/${pid}/task`);
  } catch {
    return [];
  }
}

const markIn = (environment: string): string | undefined =>
  new RegExp(`(?:^|[\\0 ])${MARK_VARIABLE}=([^\\0 ]*)`).exec(environment)?.[1];

let bootId: string | undefined;

export function procEntry(pid: number): ProcessEntry[] {
  const stat = readProc(`${pid}/stat`);
  const [state, parent, group, session, , foregroundGroup, ...rest] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  if (!stat || state === "Z") return [];
  bootId ??= readProc("sys/kernel/random/boot_id").trim();
  return [
    {
      pid,
      startedAt: `${bootId}:${rest[13]}`,
      parent: Number(parent),
      group: Number(group),
      session: Number(session),
      foregroundGroup: Number(foregroundGroup),
      mark: () => markIn(readProc(`${pid}/environ`)),
    },
  ];
}

function psEntries(): ProcessEntry[] {
  const columns = "pid=,ppid=,pgid=,tpgid=,stat=,lstart=,command=";
  const listing = execFileSync("/bin/ps", ["-axEww", "-o", columns], {
    encoding: "latin1",
    env: { LC_ALL: "C", TZ: "UTC" },
    maxBuffer: Number.POSITIVE_INFINITY,
  });
  const rows = listing.matchAll(/^ *(\d+) +(\d+) +(\d+) +(-?\d+) +[^Z ]\S* +(.{24}) (.*)$/gm);
  return [...rows].map(([, pid, parent, group, foregroundGroup, startedAt = "", command = ""]) => ({
    pid: Number(pid),
    startedAt,
    parent: Number(parent),
    group: Number(group),
    foregroundGroup: Number(foregroundGroup),
    mark: () => markIn(command),
  }));
}

export const listPids = (): number[] => readdirSync("/proc").map(Number).filter(Number.isInteger);

export const listProcesses = (): ProcessEntry[] => (hasProcFolder ? listPids().flatMap(procEntry) : psEntries());

export function identify(pid: number): ProcessIdentity | null {
  const entry = (hasProcFolder ? procEntry(pid) : psEntries()).find((candidate) => candidate.pid === pid);
  return entry ? { pid, startedAt: entry.startedAt } : null;
}

export const isSameProcess = (one: ProcessIdentity, other: ProcessIdentity | null): boolean =>
  one.pid === other?.pid && one.startedAt === other.startedAt;

let usesMusl: boolean | undefined;

export function hasTerminals(): boolean {
  // A machine with glibc may have musl installed too, so this asks which of them Node has loaded.
  usesMusl ??= /\/(ld-musl-|libc\.musl-)/.test(readProc("self/maps"));
  return !usesMusl;
}
