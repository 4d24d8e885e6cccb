import { setTimeout as delay } from "node:timers/promises";
import { toFailure } from "../../../contract/errors.ts";
import { sentence } from "../../../contract/sentences/index.ts";
import { messageOf } from "../../../helpers/errors.ts";
import { isAgent } from "../file/schema.ts";
import { lendsSlot } from "../hold-up.ts";
import { interruptOpenRuns } from "../interrupt.ts";
import type { FleetRuns } from "../runs.ts";
import type { Step } from "../steps.ts";
import type { StoredFleetRun } from "../store.ts";
import { runAgent } from "./agent.ts";
import { expand } from "./foreach.ts";
import { runCommandGate, runHumanGate } from "./gates.ts";
import { Job } from "./job.ts";

const STORAGE_RETRY_MS = 1000;

interface Worker {
  unwanted: AbortController;
  done: Promise<void>;
}

const needsWorker = ({ status, kind, isExpanded }: Step): boolean =>
  status === "running" && kind !== "loop" && !isExpanded;

async function work(job: Job): Promise<void> {
  const { spec } = job.node;
  try {
    if (isAgent(spec) && job.step.kind === "foreach") expand(job, spec);
    else if (isAgent(spec)) job.end(await runAgent(job, spec));
    else if (spec.type === "loop") return;
    else if (spec.gate === "human") job.end(await runHumanGate(job, spec.ask));
    else job.end(await runCommandGate(job, spec.run, spec.retries ?? 0));
  } catch (error) {
    // A full disk is no fault of the node's.
    if (toFailure(error).code === "storage_error") throw error;
    job.end({ status: "failed", error: messageOf(error) });
  }
}

/** Keeps one worker for each running step, after each commit and in just the same way after a restart. */
export class Driver {
  /** By run, then by launch. */
  private readonly workers = new Map<string, Map<number, Worker>>();
  private readonly due = new Set<string>();

  constructor(private readonly runs: FleetRuns) {}

  start(): void {
    this.runs.notifier.listen((runId) => {
      if (!this.due.has(runId)) setImmediate(() => this.attendTo(runId));
      this.due.add(runId);
    });
    for (const { id } of this.runs.store.open()) this.attendTo(id);
  }

  /** Ends every gate, and keeps the end of an agent from starting the next node. */
  async halt(): Promise<void> {
    const { services, store } = this.runs;
    const cause = sentence("ended_with_daemon");
    const runIds = services.records.database.transaction(() => interruptOpenRuns(store, cause));
    for (const runId of runIds) this.runs.announce(runId);
    await Promise.all(runIds.map((runId) => this.settled(runId)));
  }

  /** Settles once nothing works for a step that is no longer running. */
  async settled(runId: string): Promise<void> {
    this.attendTo(runId);
    const workers = [...(this.workers.get(runId)?.values() ?? [])];
    await Promise.all(workers.filter(({ unwanted }) => unwanted.signal.aborted).map(({ done }) => done));
  }

  private attendTo(runId: string): void {
    this.due.delete(runId);
    const { store } = this.runs;
    const steps = store.steps(runId);
    if (steps.some((step) => lendsSlot(this.runs, step))) this.passOnSlots(runId);
    const workers = this.workers.get(runId) ?? new Map<number, Worker>();
    const wanted = steps.filter(needsWorker);
    for (const [launch, { unwanted }] of workers) if (!wanted.some((step) => step.launch === launch)) unwanted.abort();
    for (const step of wanted.filter(({ launch }) => !workers.has(launch))) {
      const unwanted = new AbortController();
      const done = this.perform(store.find(runId), step, unwanted.signal).then(() => {
        workers.delete(step.launch);
        this.runs.announce(runId);
      });
      workers.set(step.launch, { unwanted, done });
    }
    if (workers.size > 0) this.workers.set(runId, workers);
    else this.workers.delete(runId);
  }

  /** A task that begins to wait frees its slot without changing its step, so an empty change reruns the scheduler. */
  private passOnSlots(runId: string): void {
    const { runs } = this;
    try {
      runs.change(runId, () => {});
    } catch (error) {
      runs.services.log.error(`Could not pass on a slot of the Fleet run ${runId}`, error);
    }
  }

  private async perform(run: StoredFleetRun, step: Step, signal: AbortSignal): Promise<void> {
    try {
      await work(new Job(this.runs, run, step, signal));
    } catch (error) {
      this.runs.services.log.error(
        `Could not go on with ${step.key} of the Fleet run ${run.id}, and will try again`,
        error,
      );
      await delay(STORAGE_RETRY_MS);
    }
  }
}
