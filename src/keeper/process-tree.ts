// Finds and ends the processes of one run, and no others.
import { setTimeout as delay } from "node:timers/promises";
import { hidesSomeMarks, identify, isSameProcess, listProcesses, type ProcessEntry } from "./system/process-table.ts";
import { type ProcessIdentity, readUnmarked } from "./wire.ts";

const GRACE_MS = 2000;
const KILL_WAIT_MS = 5000;

/** The mark comes from the run's folder, so it is unique across all the Cockpit homes on a machine. */
export const markOf = (runFolder: string): string => encodeURIComponent(runFolder);

/** Tells what runs inside a sandbox from the processes that make up the sandbox itself. */
export const insideMarkOf = (mark: string): string => `${mark}/inside`;

const carries = (entry: ProcessEntry, mark: string): boolean => [mark, insideMarkOf(mark)].includes(entry.mark() ?? "");

function withDescendants(roots: ProcessEntry[], table: ProcessEntry[], mark: string): ProcessEntry[] {
  const members = new Set(roots);
  for (const member of members) {
    const children = table.filter(({ parent, group }) => parent === member.pid || group === member.pid);
    // A process with another mark is a daemon that was started from inside this run, and is not part of it.
    for (const child of children) if (!child.mark() || carries(child, mark)) members.add(child);
  }
  return [...members];
}

const isAmong = (entry: ProcessEntry, some: ProcessIdentity[]): boolean =>
  some.some((one) => isSameProcess(entry, one));

function findMembers(mark: string, known: ProcessIdentity[], table: ProcessEntry[]): ProcessEntry[] {
  const recorded = hidesSomeMarks ? readUnmarked(decodeURIComponent(mark)) : [];
  const roots = table.filter(
    (entry) => isAmong(entry, known) || carries(entry, mark) || (isAmong(entry, recorded) && !entry.mark()),
  );
  return withDescendants(roots, table, mark);
}

/** Only for while the program runs or has just ended. Later, a group with its pid could be a stranger's. */
function unmarkedMembers(mark: string, programPid: number): ProcessIdentity[] {
  const table = listProcesses();
  const inItsGroup = table.filter((entry) => entry.group === programPid && !entry.mark());
  return findMembers(mark, inItsGroup, table)
    .filter((entry) => !entry.mark())
    .map(({ pid, startedAt }) => ({ pid, startedAt }));
}

/**
 * Whether a process of the run has detached from the program, as a server started with `nohup … &` does. With
 * `countsGroups`, a process in its own process group counts too, as an agent's tools commonly are.
 */
export function hasDetachedMembers(mark: string, program: ProcessIdentity, countsGroups: boolean): boolean {
  const table = listProcesses();
  const inside = findMembers(insideMarkOf(mark), [], table);
  const members = inside.length > 0 ? inside : findMembers(mark, [program], table);
  const roots = members.filter(({ parent }) => !members.some(({ pid }) => pid === parent));
  // In a sandbox the program is the one root, as it starts below the sandbox's own processes.
  const main = inside.length > 0 ? roots[0] : { pid: program.pid, group: program.pid };
  const isDetached = (member: ProcessEntry): boolean =>
    roots.includes(member) || (countsGroups && member.group !== main?.group);
  return members.some((member) => member.pid !== main?.pid && isDetached(member));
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
  const signalled = new Set<number>();
  let members: ProcessIdentity[] = program ? [program] : [];
  // Only a parent is told when a process exits, so this has to poll.
  for (let pause = 5; ; pause = Math.min(pause * 2, 100)) {
    const found = findMembers(mark, members, listProcesses());
    members = found;
    const elapsed = Date.now() - startedAt;
    if (members.length === 0 || elapsed > GRACE_MS + KILL_WAIT_MS) return;
    // The end of a sandbox kills all that is inside, which must first have its chance to save its work.
    const inside = elapsed > GRACE_MS ? [] : found.filter((entry) => entry.mark() === insideMarkOf(mark));
    for (const { pid } of inside.length > 0 ? inside : members) {
      if (elapsed > GRACE_MS) signal(pid, "SIGKILL");
      // An interactive shell ignores SIGTERM, and exits on SIGHUP.
      else if (!signalled.has(pid)) for (const name of ["SIGTERM", "SIGHUP"] as const) signal(pid, name);
      signalled.add(pid);
    }
    await delay(pause);
  }
}

export const hasMembers = (mark: string): boolean => listProcesses().some((entry) => entry.mark() === mark);

/** Each poll runs `ps`, so they are far apart. */
const POLL_MS = 2000;

/**
 * For a system that hides some processes' marks. Such a process is known only by its descent, which is lost when its
 * parent exits, so it is noted while that lasts. An agent prints when it starts a command, so a silent one is not polled.
 */
export class UnmarkedWatch {
  private timer: NodeJS.Timeout | undefined;
  private hasActivity = false;

  constructor(
    private readonly folder: string,
    private readonly programPid: number,
    private readonly save: (members: ProcessIdentity[]) => void,
  ) {}

  sawActivity(): void {
    this.hasActivity = true;
    this.timer ??= setTimeout(() => this.tick(), 0);
  }

  poll(): void {
    try {
      this.save(unmarkedMembers(markOf(this.folder), this.programPid));
    } catch {
      // A system that is out of processes cannot run `ps`, which must not end the keeper.
    }
  }

  private tick(): void {
    this.poll();
    this.timer = this.hasActivity ? setTimeout(() => this.tick(), POLL_MS) : undefined;
    this.hasActivity = false;
  }
}
