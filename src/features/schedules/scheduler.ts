// Starts each occurrence once. The decision is committed with the schedule's next time, and the start that follows
// is safe to repeat, so a crash at any point neither loses nor doubles it.

import { type ErrorCode, toFailure } from "../../contract/errors.ts";
import { type Call, requesterFor } from "../../contract/handler.ts";
import { LONGEST_SLEEP_MS } from "../../contract/limits.ts";
import { sentence } from "../../contract/sentences/index.ts";
import { iso } from "../../core/task/snapshot.ts";
import type { Instant } from "../../core/task/task.ts";
import { ChangeNotifier } from "../../tasks/index.ts";
import type { FleetRuns } from "../fleet/index.ts";
import { obstacleTo, type Starters, startWork } from "./start.ts";
import { type Schedule, ScheduleStore, type Started, type StoredOccurrence } from "./store.ts";
import { backlogOf, GRACE_MS, nextAfter } from "./timing.ts";

const RETRY_MS = 1000;

/** Failures that may be gone by the next occurrence. Any other switches the schedule off. */
const PASSING_FAULTS: ErrorCode[] = [
  "git_failed",
  "internal_error",
  "limit_reached",
  "budget_reached",
  "task_turn_in_flight",
  "smart_routing_timeout",
  "smart_routing_failed",
  "smart_routing_invalid_choice",
  "smart_routing_no_candidates",
];

const MISSED = sentence("missed");

export class Scheduler {
  readonly store: ScheduleStore;
  /** Announces a schedule's id after each commit in which the scheduler changed it. */
  readonly notifier = new ChangeNotifier();
  private readonly underWay = new Set<number>();
  private timer: NodeJS.Timeout | undefined;
  private isStopped = false;

  constructor(
    readonly runs: FleetRuns,
    private readonly starters: Starters,
  ) {
    this.store = new ScheduleStore(runs.services.records.database);
  }

  /** Does what is due, and sets the timer for what comes next. Call it after any change to a schedule. */
  attend(): void {
    if (this.isStopped) return;
    try {
      const now = Date.now();
      for (const schedule of this.store.all()) {
        const { id, nextRunAt } = schedule;
        if (nextRunAt !== null && nextRunAt <= now) this.change(id, () => this.decide(schedule, nextRunAt, now));
      }
      for (const occurrence of this.store.starting()) void this.perform(occurrence);
      const times = this.store.all().flatMap(({ nextRunAt }) => nextRunAt ?? []);
      this.wakeAfter(times.length > 0 ? Math.min(LONGEST_SLEEP_MS, Math.min(...times) - Date.now()) : null);
    } catch (error) {
      this.retryAfter(error);
    }
  }

  stop(): void {
    this.isStopped = true;
    this.wakeAfter(null);
  }

  obstacleTo({ id, lastStarted }: Schedule): string | null {
    if (this.store.starting().some(({ autorunId }) => autorunId === id)) return sentence("still_starting");
    return obstacleTo(this.runs, this.store.workOf(id), lastStarted);
  }

  private wakeAfter(milliseconds: number | null): void {
    clearTimeout(this.timer);
    if (milliseconds !== null) this.timer = setTimeout(() => this.attend(), Math.max(0, milliseconds));
  }

  private retryAfter(error: unknown): void {
    this.runs.services.log.error("Could not attend to the schedules, and will try again", error);
    this.wakeAfter(RETRY_MS);
  }

  private change(id: string, work: () => void): void {
    this.store.database.transaction(work);
    this.notifier.announce(id);
  }

  private decide(schedule: Schedule, dueAt: Instant, now: Instant): void {
    const { id, timing } = schedule;
    const { missed, latest } = backlogOf(timing, dueAt, now);
    for (const at of missed) this.store.addOccurrence(id, at, { status: "missed", reason: MISSED });
    const reason = latest === null ? MISSED : this.obstacleTo(schedule);
    if (latest !== null) this.store.addOccurrence(id, latest, { status: reason ? "skipped" : "starting", reason });
    const nextRunAt = nextAfter(timing, now);
    // A schedule that will not run again must say that it skipped its work, or nobody would notice.
    const isLost = reason && nextRunAt === null;
    this.store.update(id, {
      nextRunAt,
      ...(isLost && { problem: { message: sentence("did_not_run", { cause: reason }), at: iso(now) } }),
    });
  }

  private async perform(occurrence: StoredOccurrence): Promise<void> {
    if (this.underWay.has(occurrence.id)) return;
    this.underWay.add(occurrence.id);
    try {
      await this.start(occurrence);
    } catch (error) {
      this.retryAfter(error);
    } finally {
      this.underWay.delete(occurrence.id);
    }
  }

  private async start(occurrence: StoredOccurrence): Promise<void> {
    const { services } = this.runs;
    const { autorunId: id, decidedAt } = occurrence;
    // The receipt that makes a start safe to repeat is kept for only a day.
    if (Date.now() - decidedAt >= GRACE_MS) return this.record({ ...occurrence, status: "missed", reason: MISSED });
    const key = `${id}:${occurrence.id}`;
    const call: Call = {
      ...requesterFor({ kind: "schedule", autorunId: id }, this.store.environmentOf(id) ?? {}),
      ...services.records.receipts.under(key),
      keyed: (chosen) => services.records.receipts.under(`${key}/${chosen}`),
      signal: new AbortController().signal,
    };
    const job = { name: this.store.find(id).name, key, work: this.store.workOf(id) };
    let started: Started;
    try {
      started = await startWork(services, this.starters, call, job);
    } catch (error) {
      const { code, error: reason } = toFailure(error);
      // A full disk is no fault of the schedule's.
      if (code === "storage_error") throw error;
      return this.record({ ...occurrence, status: "failed", reason, code });
    }
    this.record({ ...occurrence, status: "started", taskId: started.taskId, fleetRunId: started.fleetRunId }, started);
  }

  private record(occurrence: StoredOccurrence, lastStarted?: Started): void {
    const { autorunId: id, reason, code, isManual } = occurrence;
    if (!this.store.get(id)) return;
    this.change(id, () => {
      this.store.saveOccurrence(occurrence);
      if (lastStarted) return this.store.update(id, { lastStarted, problem: null });
      // `autorun run` returns the failure to its caller, so the schedule itself is left as it is.
      if (isManual) return;
      const isUnmeetable = code !== undefined && !PASSING_FAULTS.includes(code);
      const problem = { message: reason ?? "", at: iso(Date.now()) };
      this.store.update(id, { problem, ...(isUnmeetable && { nextRunAt: null }) });
    });
  }
}
