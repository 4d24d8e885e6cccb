// Carries out stored landings: on each branch one at a time, in the order in which they were asked for.

import { rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { setTimeout as delay, setImmediate as nextTurn } from "node:timers/promises";
import { errorFor, sentence } from "../../contract/sentences/index.ts";
import type { Landing } from "../../contract/views.ts";
import { endLanding, holdForLanding } from "../../core/task/landing.ts";
import { noticeFiles, recordEvidence } from "../../core/task/verification.ts";
import { entriesOf } from "../../git/folders.ts";
import { endTree, hasMembers, markOf } from "../../keeper/process-tree.ts";
import {
  ChangeNotifier,
  completeLandedTask,
  discardScript,
  presentWork,
  type Services,
  type Transaction,
  transact,
} from "../../tasks/index.ts";
import { type Job, JobStore, type Outcome, type Request, type Step } from "./job.ts";
import { type Setting, takeStep } from "./steps.ts";
import { blocked, ending, taskOf } from "./work.ts";

const RETRY_MS = 1000;
const ORPHAN_WAIT_MS = 60_000;
const CANCELLED = sentence("landing_cancelled");

const isSameSubject = (one: Request, other: Request): boolean => one.worktree.path === other.worktree.path;

const isSameQueue = (one: Request, other: Request): boolean =>
  [one, other].every(({ kind }) => kind === "land") &&
  one.target === other.target &&
  one.worktree.repository === other.worktree.repository;

export function viewOf({ step, target, hasEnded }: Job): Landing {
  if (step.kind !== "end" || !hasEnded) return { status: "running", target };
  const { status, commit, conflicts, isVerified, message } = step.outcome;
  return { status, target, commit, conflicts, isVerified, message };
}

export class LandingQueue {
  readonly store: JobStore;
  /** Announces a job's id when it has ended. */
  readonly notifier = new ChangeNotifier();
  private readonly running = new Map<number, { stopping: AbortController; done: Promise<void> }>();
  private isHalted = false;

  constructor(private readonly services: Services) {
    this.store = new JobStore(services.records.database);
  }

  start(): void {
    const { notifier, paths, records } = this.services;
    notifier.listen((taskId) => {
      if (this.running.size > 0 && records.tasks.get(taskId)?.landing?.isCancelled) this.attend();
    });
    const open = this.store.open().map(({ id }) => String(id));
    for (const folder of entriesOf(paths.landings)) if (!open.includes(basename(folder))) void this.discard(folder);
    this.attend();
  }

  /** Ends every job. One that is moving its target finishes first. */
  async halt(): Promise<void> {
    this.isHalted = true;
    for (this.attend(); this.running.size > 0; ) await Promise.all([...this.running.values()].map(({ done }) => done));
  }

  /** Returns the job's id. A request for a landing that is already under way gets that job's. */
  add(transaction: Transaction, request: Request): number {
    const { kind, target, taskId } = request;
    const earlier = this.store.open().find((job) => isSameSubject(job, request));
    const asksMore = (request.squashes && !earlier?.squashes) || (request.completes && !earlier?.completes);
    if (earlier?.kind === kind && earlier.target === target && !asksMore) return earlier.id;
    if (earlier) {
      const activity = earlier.kind === "land" ? `landed on ${earlier.target}` : "updated";
      throw errorFor("invalid_task_state", "landing_otherwise", { taskId: taskId ?? request.runId, activity });
    }
    const job = this.store.add(request);
    if (taskId) transaction.update(taskId, { landing: viewOf(job) });
    this.services.records.database.afterCommit(() => this.attend());
    return job.id;
  }

  private reasonToStop(job: Job): string | undefined {
    if (this.isHalted) return sentence("ended_with_daemon");
    return taskOf({ services: this.services, job })?.landing?.isCancelled ? CANCELLED : undefined;
  }

  private attend(): void {
    const open = this.store.open();
    for (const [index, job] of open.entries()) {
      const reason = this.reasonToStop(job);
      const isNext = !open.slice(0, index).some((earlier) => isSameQueue(earlier, job));
      if (!this.running.has(job.id) && (isNext || reason)) {
        const stopping = new AbortController();
        this.running.set(job.id, { stopping, done: this.run(job, stopping.signal) });
      }
      if (reason) this.running.get(job.id)?.stopping.abort(new Error(reason));
    }
  }

  private async run(job: Job, signal: AbortSignal): Promise<void> {
    const { services } = this;
    const folder = join(services.paths.landings, String(job.id));
    const setting: Setting = { services, job, folder, signal, resumed: job.step };
    signal.addEventListener("abort", () => void endTree(markOf(folder), null));
    // Let `attend` first record this job as running, and abort it if it is already cancelled.
    await nextTurn();
    if (job.step.kind !== "wait") await this.outwaitOrphans(setting);
    for (let failures = 0; !job.hasEnded; ) {
      try {
        await this.advance(setting);
      } catch (error) {
        if (failures++ === 0) services.log.error(`Could not go on with landing ${job.id}, and will keep trying`, error);
        await delay(RETRY_MS);
      }
    }
    await this.discard(folder);
    this.running.delete(job.id);
    this.attend();
  }

  /** A git command or hook that an earlier daemon started may still run. No event tells of its end, so this polls. */
  private async outwaitOrphans({ folder }: Setting): Promise<void> {
    const giveUpAt = Date.now() + ORPHAN_WAIT_MS;
    while (hasMembers(markOf(folder)) && Date.now() < giveUpAt) await delay(50);
  }

  private async advance(setting: Setting): Promise<void> {
    const { services, job, signal } = setting;
    const { step } = job;
    if (step.kind === "end") return this.finish(job, step.outcome);
    if (step.kind === "wait") {
      if (job.taskId) await services.supervisor.settled([job.taskId], new AbortController().signal);
      job.step = transact(services, (transaction) => {
        const next = this.begin(transaction, job, signal);
        this.store.save({ ...job, step: next });
        return next;
      });
    } else {
      const next = await takeStep(setting, step);
      this.store.save({ ...job, step: next });
      job.step = next;
    }
  }

  private begin(transaction: Transaction, { taskId }: Job, signal: AbortSignal): Step {
    if (signal.aborted) return ending(blocked(signal.reason.message));
    if (taskId && !transaction.peek(taskId)) return ending(blocked(sentence("task_removed", { taskId })));
    const obstacle = taskId && transaction.apply(taskId, holdForLanding);
    return obstacle ? ending(blocked(obstacle)) : { kind: "commit" };
  }

  private async finish(job: Job, outcome: Outcome): Promise<void> {
    const { services } = this;
    const { verification, tip, commit, status } = outcome;
    const task = taskOf({ services, job });
    // The command may have left files behind, and a merge makes an earlier verification stale.
    const hasEvidence = task && (verification || task.verification) && status !== "landed";
    const leftTree = hasEvidence ? (await presentWork(services, task)).tree : (verification?.tree ?? null);
    const ended: Job = { ...job, hasEnded: true };
    transact(services, (transaction) => {
      this.store.save(ended);
      const { id, workplace } = transaction.peek(job.taskId ?? "") ?? {};
      if (!id || workplace?.kind !== "worktree") return;
      if (tip && commit) transaction.update(id, { workplace: { ...workplace, landed: { tip, commit } } });
      transaction.apply(id, (change) => {
        if (verification) recordEvidence(change, { result: verification, leftTree });
        else if (leftTree) noticeFiles(change, leftTree);
        // A queued message must not begin a turn in a task that is about to be completed.
        change.task.queueHeld ||= Boolean(job.completes && tip);
        endLanding(change, viewOf(ended));
      });
      const facts = { hasMovedTarget: outcome.hasMovedTarget === true, hookDepth: job.hookDepth };
      for (const observer of services.landingObservers) observer(transaction.task(id), facts);
      if (job.completes && tip) completeLandedTask(transaction, id, tip);
    });
    job.hasEnded = true;
    this.notifier.announce(String(job.id));
  }

  private async discard(folder: string): Promise<void> {
    for (const script of entriesOf(folder)) await discardScript(script);
    await rm(folder, { recursive: true, force: true });
  }
}
