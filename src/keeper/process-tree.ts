// Finds and ends the processes of one run, and no others.
import { setTimeout as delay } from "node:timers/promises";
import { identify, isSameProcess, listProcesses, type ProcessEntry } from "./system/process-table.ts";
import type { ProcessIdentity } from "./wire.ts";

const GRACE_MS = 2000;
const KILL_WAIT_MS = 5000;

/** The mark comes from the run's folder, so it is unique across all the Cockpit homes on a machine. */
export const markOf = (runFolder: string): string => encodeURIComponent(runFolder);

function withDescendants(roots: ProcessEntry[], table: ProcessEntry[], mark: string): ProcessEntry[] {
  const members = new Set(roots);
  for (const member of members) {
    const children = table.filter(({ parent, group }) => parent === member.pid || group === member.pid);
    // A process with another mark is a daemon that was started from inside this run, and is not part of it.
    for (const child of children) if ((child.mark() ?? mark) === mark) members.add(child);
  }
  return [...members];
}

function findMembers(mark: string, known: ProcessIdentity[], table: ProcessEntry[]): ProcessEntry[] {
  const roots = table.filter((entry) => known.some((one) => isSameProcess(entry, one)) || entry.mark() === mark);
  return withDescendants(roots, table, mark);
}

/**
 * Whether a process of the run has detached from the program, as a server started with `nohup … &` does. With
 * `countsGroups`, a process in its own process group counts too, as an agent's tools commonly are.
 */
export function hasDetachedMembers(mark: string, program: ProcessIdentity, countsGroups: boolean): boolean {
  const table = listProcesses();
  const members = findMembers(mark, [program], table);
  const isDetached = ({ parent, group }: ProcessEntry): boolean =>
    !members.some(({ pid }) => pid === parent) || (countsGroups && group !== program.pid);
  return members.some((member) => member.pid !== program.pid && isDetached(member));
}

function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch {
    // The process has just ended, or now belongs to another user.
  }
}

/** Kills one process, unless its pid has been reused. */
export async function killExactly(target: ProcessIdentity): Promise<void> {
  const giveUpAt = Date.now() + KILL_WAIT_MS;
  while (isSameProcess(target, identify(target.pid)) && Date.now() < giveUpAt) {
    signal(target.pid, "SIGKILL");
    await delay(2);
  }
}

export async function endTree(mark: string, program: ProcessIdentity | null): Promise<void> {
  const startedAt = Date.now();
  const asked = new Set<number>();
  let members: ProcessIdentity[] = program ? [program] : [];
  // Only a parent is told when a process exits, so this has to poll.
  for (let pause = 5; ; pause = Math.min(pause * 2, 100)) {
    members = findMembers(mark, members, listProcesses());
    const elapsed = Date.now() - startedAt;
    if (members.length === 0 || elapsed > GRACE_MS + KILL_WAIT_MS) return;
    for (const { pid } of members) {
      if (elapsed > GRACE_MS) signal(pid, "SIGKILL");
      // An interactive shell ignores SIGTERM, and leaves on SIGHUP.
      else if (!asked.has(pid)) for (const name of ["SIGTERM", "SIGHUP"] as const) signal(pid, name);
      asked.add(pid);
    }
    await delay(pause);
  }
}

export const hasMembers = (mark: string): boolean => listProcesses().some((entry) => entry.mark() === mark);
