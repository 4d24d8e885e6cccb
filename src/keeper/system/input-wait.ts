// Evidence that a terminal's foreground program waits for input: one of its threads is blocked on that terminal.

import { closeSync, openSync, readlinkSync, readSync } from "node:fs";
import { hasProcFolder, listPids, type ProcessEntry, procEntry, readProc, threadsOf } from "./process-table.ts";

/** A pid that is in two listings this close together has not been given to another process between them. */
const SAME_PROCESS_MS = 3000;

/**
 * The processes of one terminal's session on Linux, followed without reading all of /proc each time. A process can leave
 * a session but never join one, so one that was seen outside need not be read again.
 */
export class Session {
  private members: number[];
  private outsiders = new Set<number>();
  private listedAt = 0;
  private runTimes = "";

  constructor(readonly leaderPid: number) {
    this.members = [leaderPid];
  }

  /** Whether no member has run since this was last asked. Then none has started a process, or begun or ended a wait. */
  hasBeenIdle(): boolean {
    const earlier = this.runTimes;
    const times = this.members.flatMap((pid) => threadsOf(pid).map((id) => readProc(`${pid}/task/${id}/schedstat`)));
    this.runTimes = times.join();
    // A system that does not count gives zeros or nothing.
    return this.runTimes === earlier && /[1-9]/.test(earlier);
  }

  /** The members that were found before, as they are now. */
  known(): ProcessEntry[] {
    return this.read(this.members);
  }

  all(): ProcessEntry[] {
    const pids = listPids();
    const isRecent = performance.now() - this.listedAt < SAME_PROCESS_MS;
    const found = this.read(isRecent ? pids.filter((pid) => !this.outsiders.has(pid)) : pids);
    this.members = found.map(({ pid }) => pid);
    this.outsiders = new Set(pids);
    for (const pid of this.members) this.outsiders.delete(pid);
    this.listedAt = performance.now();
    return found;
  }

  /** The leader counts even before it has made its session. */
  private read(pids: number[]): ProcessEntry[] {
    return pids.flatMap(procEntry).filter(({ pid, session }) => [pid, session].includes(this.leaderPid));
  }
}

type Evidence = "waits" | "works" | "hidden";
type Call = "read" | "select" | "poll" | "epoll";

const callNumbers: Record<string, Record<Call, number[]> | undefined> = {
  x64: { read: [0, 19], select: [23, 270], poll: [7, 271], epoll: [232, 281, 441] },
  arm64: { read: [63, 65], select: [72], poll: [73], epoll: [22, 441] },
};
const numbers = callNumbers[process.arch];

const READABLE = 1;
const MAX_DESCRIPTORS = 1024;

function readMemory(pid: number, address: bigint, length: number): Buffer {
  const bytes = Buffer.alloc(length);
  const memory = openSync(`/proc/${pid}/mem`, "r");
  try {
    if (address !== 0n) readSync(memory, bytes, 0, length, address);
    return bytes;
  } finally {
    closeSync(memory);
  }
}

const upTo = (count: bigint): number[] => [...Array(Math.min(Number(count), MAX_DESCRIPTORS)).keys()];

const awaitedDescriptors: Record<Call, (pid: number, first: bigint, second: bigint) => number[]> = {
  read: (_pid, descriptor) => [Number(descriptor)],
  select(pid, count, address) {
    const bits = readMemory(pid, address, Math.ceil(upTo(count).length / 8));
    return upTo(count).filter((descriptor) => bits.readUInt8(descriptor >> 3) & (1 << (descriptor % 8)));
  },
  poll(pid, address, count) {
    const entries = readMemory(pid, address, upTo(count).length * 8);
    const wantsInput = (index: number): boolean => (entries.readInt16LE(index * 8 + 4) & READABLE) !== 0;
    return upTo(count)
      .filter(wantsInput)
      .map((index) => entries.readInt32LE(index * 8))
      .filter((descriptor) => descriptor >= 0);
  },
  epoll: (pid, descriptor) =>
    [...readProc(`${pid}/fdinfo/${descriptor}`).matchAll(/^tfd:\s*(\d+) events:\s*(\w+)/gm)]
      .filter(([, , events = "0"]) => Number.parseInt(events, 16) & READABLE)
      .map(([, watched]) => Number(watched)),
};

function threadEvidence(pid: number, thread: string): Evidence {
  const [number, first = "0", second = "0"] = readProc(`${pid}/task/${thread}/syscall`).trim().split(" ");
  if (!number || !numbers) return "hidden";
  const call = (Object.keys(numbers) as Call[]).find((name) => numbers[name].includes(Number(number)));
  if (!call) return "works";
  const isTerminal = (descriptor: number): boolean =>
    /^\/dev\/(pts\/\d+|tty)$/.test(readlinkSync(`/proc/${pid}/fd/${descriptor}`));
  return awaitedDescriptors[call](pid, BigInt(first), BigInt(second)).some(isTerminal) ? "waits" : "works";
}

function processEvidence(pid: number): Evidence[] {
  try {
    return threadsOf(pid).map((thread) => threadEvidence(pid, thread));
  } catch {
    return ["hidden"];
  }
}

function foregroundEvidence(members: ProcessEntry[], leaderPid: number): Evidence {
  const foreground = members.find(({ pid }) => pid === leaderPid)?.foregroundGroup;
  const evidence = members.filter(({ group }) => group === foreground).flatMap(({ pid }) => processEvidence(pid));
  if (evidence.includes("waits")) return "waits";
  return evidence.includes("hidden") ? "hidden" : "works";
}

/** Returns "hidden" where the system does not say: on macOS, and for a setuid program such as sudo. */
export function inputEvidence(session: Session): Evidence {
  if (!hasProcFolder) return "hidden";
  // A program that was waiting usually still is, and then there is no need to look for new ones.
  if (foregroundEvidence(session.known(), session.leaderPid) === "waits") return "waits";
  return foregroundEvidence(session.all(), session.leaderPid);
}
