// Starts each occurrence once. The decision is committed with the schedule's next time, and the start that follows
// is safe to repeat, so a crash at any point neither loses nor doubles it.

import { setTimeout as delay } from "node:timers/promises";
import { CockpitError, type ErrorCode, toFailure } from "../../contract/errors.ts";
import { type Call, type Handlers, requesterFor } from "../../contract/handler.ts";
import { LONGEST_SLEEP_MS } from "../../contract/limits.ts";
import type { ScheduledWork } from "../../contract/operations/autoruns.ts";
import { type Said, saidIn, sentence, withFacts } from "../../contract/sentences/index.ts";
import { cutOffOf } from "../../core/outcome.ts";
import { iso } from "../../core/task/snapshot.ts";
import { type Instant, isBusy, isHeld, needsResume, openingOf, type Task, turnOf } from "../../core/task/task.ts";
import { ChangeNotifier } from "../../helpers/concurrency.ts";
import { findTask, type Services } from "../../tasks/index.ts";
import type { FleetRuns } from "../fleet/index.ts";
import {
  type OccurrenceJob,
  type Schedule,
  ScheduleStore,
  type Started,
  type StoredOccurrence,
  type TimerJob,
} from "./store.ts";
import { backlogOf, GRACE_MS, nextAfter } from "./timing.ts";

type Starters = Handlers<"task.create" | "task.resume" | "task.send" | "fleet.run">;

const isUnderWay = (task: Task): boolean =>
  isBusy(task) || isHeld(task) || task.hasPendingAsk || task.phase.kind === "limited";

function holdsMessage(task: Task, messageId: string): boolean {
  const { phase, queue } = task;
  const turn = "turn" in phase ? phase.turn : turnOf(openingOf(task));
  return turn.messageIds.includes(messageId) || queue.some(({ id }) => id === messageId);
}

function obstacleInTask(services: Services, work: ScheduledWork, last: Started | null): Said | null {
  const { tasks } = services.records;
  const target = tasks.get(work.taskId ?? "");
  if (target && cutOffOf(target)) return sentence("target_cut_off", { taskId: target.id });
  const task = tasks.get(last?.taskId ?? "");
  if (!task || task.phase.kind === "completed") return null;
  const isOpen = last?.messageId
    ? holdsMessage(task, last.messageId) || task.hasPendingAsk
    : [task, ...tasks.list({ ids: tasks.descendantIds(task.id) })].some(isUnderWay);
  return isOpen ? sentence("previous_turn_runs", { taskId: task.id }) : null;
}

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

  constructor(
    readonly runs: FleetRuns,
    private readonly starters: Starters,
  ) {
    const { records, jobs } = runs.services;
    this.store = new ScheduleStore(records);
    jobs.define<TimerJob>("schedule", ({ subject }, signal) => this.awaitNextRun(subject, signal));
    jobs.define<OccurrenceJob>("occurrence", ({ body }) => this.startOccurrence(body.id));
  }

  halt(): void {
    this.stop();
  }

  stop(): void {
    this.runs.services.jobs.pause(({ body }) => body.kind === "schedule" || body.kind === "occurrence");
  }

  /** Why the work must not start now, if it must not. */
  obstacleTo({ id, lastStarted }: Schedule): Said | null {
    if (this.store.isStarting(id)) return sentence("still_starting");
    const run = this.runs.store.get(lastStarted?.fleetRunId ?? "");
    if (run && !run.endedAt) return sentence("previous_run_open", { runId: run.id });
    return obstacleInTask(this.runs.services, this.store.read(id, "work"), lastStarted);
  }

  /** It wakes now and then to read the wall clock, as timers stand still while the machine sleeps. */
  private async awaitNextRun(id: string, signal: AbortSignal): Promise<void> {
    const dueAt = this.store.get(id)?.nextRunAt ?? null;
    if (dueAt === null) return;
    while (Date.now() < dueAt) await delay(Math.min(LONGEST_SLEEP_MS, dueAt - Date.now()), undefined, { signal });
    signal.throwIfAborted();
    this.change(id, () => this.decide(this.store.find(id), dueAt, Date.now()));
  }

  private change(id: string, work: () => void): void {
    this.runs.services.records.database.transaction(work);
    this.notifier.announce(id);
  }

  private decide(schedule: Schedule, dueAt: Instant, now: Instant): void {
    const { id, timing } = schedule;
    const { missed, latest } = backlogOf(timing, dueAt, now);
    for (const at of missed) this.store.addOccurrence(id, at, { status: "missed", ...withFacts("reason", MISSED) });
    const reason = latest === null ? MISSED : this.obstacleTo(schedule);
    if (latest !== null)
      this.store.addOccurrence(id, latest, { status: reason ? "skipped" : "starting", ...withFacts("reason", reason) });
    const nextRunAt = nextAfter(timing, now);
    // A schedule that will not run again must say that it skipped its work, or nobody would notice.
    const isLost = reason && nextRunAt === null;
    this.store.update(id, {
      nextRunAt,
      ...(isLost && { problem: { ...withFacts("message", sentence("did_not_run", { cause: reason })), at: iso(now) } }),
    });
  }

  private async startOccurrence(number: number): Promise<void> {
    const occurrence = this.store.occurrence(number);
    if (occurrence?.status !== "starting") return;
    const { autorunId: id, decidedAt } = occurrence;
    // The receipt that makes a start safe to repeat is kept for only a day.
    if (Date.now() - decidedAt >= GRACE_MS)
      return this.record({ ...occurrence, status: "missed", ...withFacts("reason", MISSED) });
    let started: Started;
    try {
      started = await this.startWork(id, `${id}:${occurrence.id}`);
    } catch (error) {
      const { code, error: text } = toFailure(error);
      // A full disk is no fault of the schedule's.
      if (code === "storage_error") throw error;
      const reason = error instanceof CockpitError ? error.said : text;
      return this.record({ ...occurrence, status: "failed", ...withFacts("reason", reason), code });
    }
    this.record({ ...occurrence, status: "started", taskId: started.taskId, fleetRunId: started.fleetRunId }, started);
  }

  /** The same key starts the work only once. */
  private async startWork(id: string, key: string): Promise<Started> {
    const { starters, store } = this;
    const { services } = this.runs;
    const call: Call = {
      ...requesterFor({ kind: "schedule", autorunId: id }, store.read(id, "environment") ?? {}),
      checkedOut: store.find(id).checkedOut?.branch,
      ...services.records.receipts.under(key),
      keyed: (chosen) => services.records.receipts.under(`${key}/${chosen}`),
      signal: new AbortController().signal,
    };
    const work = store.read(id, "work");
    const { taskId, fleet, instruction: text, media, plan, outputSchema } = work;
    if (fleet) return { taskId: null, fleetRunId: (await starters["fleet.run"]({ ...work, fleet }, call)).runId };
    if (!taskId) {
      const created = await starters["task.create"]({ ...work, name: store.find(id).name, createKey: key }, call);
      return { taskId: created.taskId, fleetRunId: null };
    }
    // A task that was at rest when the machine went down has lost nothing but its process.
    if (needsResume(findTask(services, taskId)))
      await starters["task.resume"]({ taskId }, { ...call, ...call.keyed("resume") });
    const { messageId } = await starters["task.send"]({ taskId, text, media, plan, outputSchema }, call);
    return { taskId, fleetRunId: null, messageId };
  }

  private record(occurrence: StoredOccurrence, lastStarted?: Started): void {
    const { autorunId: id, code, isManual } = occurrence;
    if (!this.store.get(id)) return;
    this.change(id, () => {
      this.store.saveOccurrence(occurrence);
      if (lastStarted) return void this.store.update(id, { lastStarted, problem: null });
      // `autorun run` returns the failure to its caller, so the schedule itself is left as it is.
      if (isManual) return;
      const isUnmeetable = code !== undefined && !PASSING_FAULTS.includes(code);
      const problem = { ...withFacts("message", saidIn(occurrence, "reason")), at: iso(Date.now()) };
      this.store.update(id, { problem, ...(isUnmeetable && { nextRunAt: null }) });
    });
  }
}
