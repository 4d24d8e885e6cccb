// Runs the stored jobs: after each commit, and in just the same way after a restart.

import { setTimeout as delay } from "node:timers/promises";
import { CockpitError, type ErrorCode, toFailure } from "../contract/errors.ts";
import { type Said, SaidError, sentence } from "../contract/sentences/index.ts";
import type { FailingJob } from "../contract/views.ts";
import { ChangeNotifier } from "../helpers/concurrency.ts";
import type { Log } from "../helpers/errors.ts";
import type { Job, JobBody, JobStore, StopReason } from "./store.ts";

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 30_000;
/** Fewer failures than this, which take about four seconds, may be a passing fault. */
const FAILURES_SHOWN = 5;
/** A verification or a Fleet node runs for long, and has got past its fault if an attempt lasts this long. */
const RECOVERED_AFTER_MS = 10_000;

/** The signal fires when the job is cancelled, dropped or halted. A job that throws is tried again. */
export type Perform<Body extends JobBody> = (job: Job<Body>, signal: AbortSignal) => Promise<unknown>;
export type JobFilter = (job: Job) => boolean;

interface Worker {
  job: Job;
  stopping: AbortController;
  done: Promise<void>;
  /** Set while the job keeps failing. It is kept here too, as a full disk cannot store it. */
  failing?: { failure: FailingJob; code: ErrorCode };
  isDropped?: true;
  retryNow?: () => void;
}

export const describeFailure = ({ kind, attempts, message }: FailingJob): Said =>
  sentence("job_failing", { job: kind, count: attempts, detail: message });

export class JobRunner {
  /** Announces a lane when one of its jobs has ended or failed. */
  readonly notifier = new ChangeNotifier();
  private readonly performers = new Map<string, Perform<never>>();
  /** By lane, then by job id. */
  private readonly workers = new Map<string, Map<number, Worker>>();
  private readonly pauses = new Set<JobFilter>();

  constructor(
    private readonly store: JobStore,
    private readonly log: Log,
    /** Called inside the transaction that changes which failure the subject shows. */
    private readonly onFailureChange: (subject: string) => void,
  ) {}

  define<Body extends JobBody>(kind: Body["kind"], perform: Perform<Body>): void {
    this.performers.set(kind, perform);
  }

  /** Also starts the jobs that no pause holds back any more. */
  start(): void {
    this.store.onChange = (lane) => this.attendTo(lane);
    for (const lane of this.store.lanes()) this.attendTo(lane);
  }

  /** Such jobs stay stored, and are not started until the returned function is called. */
  pause(filter: JobFilter): () => void {
    this.pauses.add(filter);
    return () => {
      this.pauses.delete(filter);
      this.start();
    };
  }

  /** Pauses such jobs for good, and ends those that run. */
  async halt(filter: JobFilter, reason: StopReason): Promise<void> {
    this.pause(filter);
    for (const worker of this.allWorkers()) if (filter(worker.job)) this.stop(worker, reason);
    await this.stopped(filter);
  }

  /** Settles once the jobs whose signal has fired have ended. */
  async stopped(filter: JobFilter): Promise<void> {
    const ending = this.allWorkers().filter(({ job, stopping }) => stopping.signal.aborted && filter(job));
    await Promise.all(ending.map(({ done }) => done));
  }

  isIdle(lane: string): boolean {
    return !this.workers.has(lane) && this.store.isEmpty(lane);
  }

  /** Settles once these lanes are empty. A job that keeps failing is tried at once, and its next failure is thrown. */
  async settled(lanes: string[], signal: AbortSignal = new AbortController().signal): Promise<void> {
    const workers = (): Worker[] => lanes.flatMap((lane) => [...(this.workers.get(lane)?.values() ?? [])]);
    const earlier = workers().map(({ failing }) => failing);
    for (const worker of workers()) if (worker.failing) worker.retryNow?.();
    const isSettled = (): boolean => {
      const failing = workers().find((worker) => worker.failing && !earlier.includes(worker.failing))?.failing;
      if (failing) throw new CockpitError(failing.code, describeFailure(failing.failure));
      return lanes.every((lane) => this.isIdle(lane));
    };
    await this.notifier.until(lanes, isSettled, { signal });
  }

  failures(): (FailingJob & { subject: string })[] {
    return this.allWorkers().flatMap(({ job, failing }) =>
      failing ? { ...failing.failure, subject: job.subject } : [],
    );
  }

  private allWorkers(): Worker[] {
    return [...this.workers.values()].flatMap((lane) => [...lane.values()]);
  }

  private isPaused(job: Job): boolean {
    return [...this.pauses].some((filter) => filter(job));
  }

  private stop({ stopping, retryNow }: Worker, reason: StopReason): void {
    if (stopping.signal.aborted) return;
    stopping.abort(new SaidError(sentence(reason)));
    retryNow?.();
  }

  private attendTo(lane: string): void {
    const due = this.store.due(lane);
    const workers = this.workers.get(lane) ?? new Map<number, Worker>();
    for (const worker of [...workers.values()].filter(({ job }) => !due.some(({ id }) => id === job.id))) {
      worker.isDropped = true;
      this.stop(worker, "job_dropped");
    }
    for (const job of due) {
      const mayStart = !workers.has(job.id) && (workers.size === 0 || job.cancelled !== null) && !this.isPaused(job);
      if (mayStart) this.workers.set(lane, workers.set(job.id, this.workerFor(job)));
      const worker = workers.get(job.id);
      if (worker && job.cancelled !== null) this.stop(worker, job.cancelled);
    }
  }

  private workerFor(job: Job): Worker {
    // It begins a moment later, so that a job which was cancelled while it waited finds its signal fired.
    const worker: Worker = {
      job,
      stopping: new AbortController(),
      done: Promise.resolve().then(() => this.run(worker)),
    };
    return worker;
  }

  private async run(worker: Worker): Promise<void> {
    const { id, lane, subject, body } = worker.job;
    let since: string | undefined;
    for (let attempts = 1; ; attempts++) {
      try {
        await this.attempt(worker);
        break;
      } catch (error) {
        if (worker.isDropped || this.isPaused(worker.job)) break;
        const { code, error: message } = toFailure(error);
        since ??= new Date().toISOString();
        if (attempts === 1) this.log.error(`The job ${body.kind} of ${subject} failed, and will be tried again`, error);
        if (attempts >= FAILURES_SHOWN)
          this.show(worker, { code, failure: { kind: body.kind, attempts, since, message } });
        await this.backOff(worker, Math.min(FIRST_RETRY_MS * 2 ** (attempts - 1), LONGEST_RETRY_MS));
      }
    }
    const workers = this.workers.get(lane);
    workers?.delete(id);
    if (workers?.size === 0) this.workers.delete(lane);
    this.attendTo(lane);
    this.notifier.announce(lane);
  }

  private async attempt(worker: Worker): Promise<void> {
    const { job, stopping } = worker;
    const perform = this.performers.get(job.body.kind);
    if (!perform) throw new Error(`There is no job of the kind ${job.body.kind}`);
    const recovery = job.isFailing ? setTimeout(() => this.show(worker, undefined), RECOVERED_AFTER_MS) : undefined;
    try {
      if (!worker.isDropped) await perform(job as Job<never>, stopping.signal);
    } finally {
      clearTimeout(recovery);
    }
    this.store.database.transaction(() => {
      this.store.finish(job.id);
      if (job.isFailing) this.onFailureChange(job.subject);
    });
  }

  private async backOff(worker: Worker, milliseconds: number): Promise<void> {
    const waking = new AbortController();
    worker.retryNow = () => waking.abort();
    await delay(milliseconds, undefined, { signal: waking.signal }).catch(() => {});
  }

  private show(worker: Worker, failing: Worker["failing"]): void {
    const { job } = worker;
    worker.failing = failing;
    try {
      this.store.database.transaction(() => {
        this.store.saveFailure(job.id, failing?.failure ?? null);
        this.onFailureChange(job.subject);
      });
      job.isFailing = failing !== undefined;
    } catch {
      // The storage itself may be what fails. `doctor` and waiting commands still tell of the job.
    }
    this.notifier.announce(job.lane);
  }
}
