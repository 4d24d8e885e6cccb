// The processes of one terminal's session on Linux, followed without reading all of /proc each time.
import { listPids, type ProcessEntry, procEntry, readProc, threadsOf } from "./process-table.ts";

/** A pid that is in two listings this close together has not been given to another process between them. */
const SAME_PROCESS_MS = 3000;

/** A process can leave a session but never join one, so one that was seen outside need not be read again. */
export class Session {
  private members: number[];
  private outsiders = new Set<number>();
  private listedAt = 0;
  private runTimes = "";

  constructor(readonly leaderPid: number) {
    this.members = [leaderPid];
  }

  /** Whether no member has run since this was last asked. Then none has started a process, or begun or ended a wait. */
  hasSlept(): boolean {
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
