import { existsSync } from "node:fs";
import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { restartClocks } from "../../core/task/deadlines.ts";
import { fail } from "../../core/task/failures.ts";
import { isCurrentRun, type RunId, runOf, type Task, type TaskId } from "../../core/task/task.ts";
import { messageOf } from "../../helpers/errors.ts";
import { endTree, killExactly, markOf } from "../../keeper/process-tree.ts";
import { readExit, readProcesses } from "../../keeper/run-folder.ts";
import { releaseSandbox } from "../../processes/sandbox/traces.ts";
import { performCheckpoint } from "../../workspaces/checkpoints.ts";
import { Meter } from "../bounds/meter.ts";
import { applyRewind } from "../checkpoints/apply-rewind.ts";
import { cleanUp, releaseDeferred } from "../closing.ts";
import { moveLine, transact } from "../commit/transaction.ts";
import type { Context } from "../context.ts";
import type { Run, StartEffect, StoredEffect } from "../records.ts";
import { isCurrent } from "../turns/adapter-driver.ts";
import { seekAccount } from "../turns/limit-recovery.ts";
import { Verifier } from "../turns/verifier.ts";
import { Alarms } from "./alarms.ts";
import { Follower, RETRY_MS } from "./follower.ts";
import { startKeeper } from "./start-keeper.ts";

const RECOVERY_WAIT_MS = 3000;

const endPrograms = (followers: Follower[]): Promise<unknown> =>
  Promise.all(followers.map(({ folder }) => endTree(markOf(folder), readProcesses(folder).program)));

/** A keeper claims its run by renaming a draft, `RUN.xxxxxx`, which stays if it is killed first. */
const runNamed = (folderName: string): RunId => folderName.replace(/\..*/, "");

/** Makes the processes match the store, after each commit and in just the same way after a restart. */
export class Supervisor {
  private readonly followers = new Map<RunId, Follower>();
  private readonly working = new Set<TaskId>();
  private readonly alarms: Alarms;
  private readonly meter: Meter;
  private readonly verifier: Verifier;

  constructor(private readonly context: Context) {
    this.alarms = new Alarms(context);
    this.meter = new Meter(context);
    this.verifier = new Verifier(context);
  }

  /** Settles once runs that died while no daemon was up are recorded as dead, so that no answer shows them alive. */
  async start(): Promise<void> {
    const { records, notifier, log } = this.context;
    const [withRuns, withEffects] = [records.runs.taskIds(), records.effects.taskIds()];
    if (withRuns.length > 0) log.info(`Recovering the runs of tasks ${withRuns.join(", ")}`);
    if (withEffects.length > 0) log.info(`Recovering the unfinished effects of tasks ${withEffects.join(", ")}`);
    for (const taskId of withRuns) {
      try {
        transact(this.context, (transaction) => transaction.peek(taskId) && transaction.apply(taskId, restartClocks));
      } catch (error) {
        log.error(`Could not restart the clocks of task ${taskId}`, error);
      }
    }
    notifier.listen((taskId) => void this.attendTo(taskId));
    await this.sweepStrays();
    this.attendToAll();
    const known = [...this.followers.values()].map(({ link, finished }) => Promise.race([link.reached, finished]));
    await Promise.race([Promise.all(known), delay(RECOVERY_WAIT_MS)]);
  }

  /** A keeper that a dying daemon started may claim its folder after its run was given up. */
  private async sweepStrays(): Promise<void> {
    const { records, paths } = this.context;
    const strays = [...new Set((await readdir(paths.runs)).map(runNamed))].filter((runId) => !records.runs.get(runId));
    for (const runId of strays) await this.endRun(runId, readExit(join(paths.runs, runId)) !== null);
  }

  attendToAll(): void {
    const { runs, effects, tasks } = this.context.records;
    this.alarms.refreshSettings();
    for (const taskId of new Set([
      ...runs.taskIds(),
      ...effects.taskIds(),
      ...tasks.limitedIds(),
      ...tasks.verifyingIds(),
    ]))
      void this.attendTo(taskId);
    moveLine(this.context);
  }

  followerOf(task: Task): Follower | undefined {
    return this.followers.get(runOf(task) ?? "");
  }

  /** For when nothing can be stored. Each run's end is recorded later, as that of any program that was killed. */
  endProcessesOf(taskIds: TaskId[]): Promise<unknown> {
    const tasks = this.context.records.tasks.list({ ids: taskIds });
    return endPrograms(tasks.flatMap((task) => this.followerOf(task) ?? []));
  }

  /** A keeper ends such a run by itself, unless it is one of the first release. */
  endDeletedRuns(): Promise<unknown> {
    return endPrograms([...this.followers.values()].filter(({ folder }) => !existsSync(folder)));
  }

  /** Settles once no stored effect of these tasks is left to do. */
  async settled(taskIds: TaskId[], signal: AbortSignal): Promise<void> {
    const { notifier, records } = this.context;
    await notifier.until(taskIds, () => taskIds.every((id) => !records.effects.next(id)), { signal });
  }

  private async attendTo(taskId: TaskId): Promise<void> {
    if (this.working.has(taskId)) return;
    this.working.add(taskId);
    const { records, notifier } = this.context;
    for (let tries = 0; ; tries++) {
      try {
        for (let next = records.effects.next(taskId); next; next = records.effects.next(taskId)) {
          await this.perform(taskId, next.effect);
          records.effects.finish(next.id);
          notifier.announce(taskId);
        }
        this.watch(taskId);
        break;
      } catch (error) {
        if (tries === 0)
          this.context.log.error(`Could not finish an effect of task ${taskId}, and will keep trying`, error);
        await delay(RETRY_MS);
      }
    }
    this.working.delete(taskId);
  }

  private watch(taskId: TaskId): void {
    const { tasks, runs } = this.context.records;
    const task = tasks.get(taskId);
    const runId = task && runOf(task);
    const run = runId && !this.followers.has(runId) ? runs.get(runId) : undefined;
    if (run) this.follow(run);
    if (runId) this.followers.get(runId)?.sendInputs();
    if (task) this.verifier.attendTo(task);
    this.alarms.set(taskId, task);
    this.meter.attendTo(taskId, task);
  }

  private follow(run: Run): Follower {
    const follower = this.followers.get(run.id) ?? new Follower(this.context, run);
    this.followers.set(run.id, follower);
    return follower;
  }

  private perform(taskId: TaskId, effect: StoredEffect): Promise<unknown> {
    switch (effect.kind) {
      case "start":
        return this.startRun(taskId, effect);
      case "end":
        return this.endRun(effect.run, effect.sparesLeftovers);
      case "endVerification":
        return this.verifier.end(effect.id);
      case "seekAccount":
        return seekAccount(this.context, taskId);
      case "cleanUp":
        return cleanUp(this.context, taskId, effect);
      case "releaseDeferred":
        return releaseDeferred(this.context);
      case "checkpoint":
        return performCheckpoint(this.context, taskId, effect);
      case "rewind":
        return applyRewind(this.context, taskId, effect);
    }
  }

  private async startRun(taskId: TaskId, effect: StartEffect): Promise<void> {
    const { context } = this;
    const task = context.records.tasks.get(taskId);
    const run = context.records.runs.get(effect.run);
    if (!run || !isCurrentRun(task, run.id)) return;
    try {
      await startKeeper(context, task, run, effect);
    } catch (error) {
      transact(
        context,
        (transaction) =>
          isCurrent(transaction, run) && transaction.apply(taskId, (change) => fail(change, messageOf(error))),
      );
    }
  }

  private async endRun(runId: RunId, sparesLeftovers: boolean): Promise<void> {
    const { records, paths } = this.context;
    const folder = join(paths.runs, runId);
    const run = records.runs.get(runId);
    const follower = run && this.follow(run);
    // A keeper that an earlier daemon started may have claimed the run, and not yet said which processes are its own.
    if (follower && !readProcesses(folder).keeper) await Promise.race([follower.link.greeted, follower.finished]);
    const { keeper, program } = readProcesses(folder);
    if (!sparesLeftovers) await endTree(markOf(folder), program);
    if (keeper) await killExactly(keeper);
    // The follower saves a terminal's last text as it finishes.
    await follower?.finished;
    await releaseSandbox(folder);
    records.runs.delete(runId);
    this.followers.delete(runId);
    for (const name of (await readdir(paths.runs)).filter((one) => runNamed(one) === runId))
      await rm(join(paths.runs, name), { recursive: true, force: true });
  }
}
