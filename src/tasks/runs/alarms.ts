import { join } from "node:path";
import { agentWithId } from "../../agents/table.ts";
import { LONGEST_SLEEP_MS } from "../../contract/limits.ts";
import { deadlineOf, expire, type Timeouts } from "../../core/task/deadlines.ts";
import { runOf, type Task, type TaskId } from "../../core/task/task.ts";
import { hasDetachedMembers, markOf } from "../../keeper/process-tree.ts";
import { readProcesses } from "../../keeper/run-folder.ts";
import { applyRule } from "../commit/transaction.ts";
import type { Context } from "../context.ts";
import { continueAfterLimitReset } from "../turns/limit-recovery.ts";
import { stderrOf } from "./exit.ts";
import { RETRY_MS } from "./follower.ts";

/** One timer for each task that has a deadline. */
export class Alarms {
  private readonly timers = new Map<TaskId, NodeJS.Timeout>();
  private timeouts: Timeouts;

  constructor(private readonly context: Context) {
    this.timeouts = this.readTimeouts();
  }

  set(taskId: TaskId, task: Task | undefined): void {
    const deadline = task && deadlineOf(task, this.timeouts, Date.now());
    this.ringAfter(taskId, deadline ? deadline.at - Date.now() : null);
  }

  refreshSettings(): void {
    this.timeouts = this.readTimeouts();
  }

  private readTimeouts(): Timeouts {
    const { settings } = this.context;
    return {
      startSeconds: settings.getOrDefault("timeouts.startSeconds"),
      cancelSeconds: settings.getOrDefault("timeouts.cancelSeconds"),
      stallSeconds: settings.getOrDefault("timeouts.stallSeconds"),
      parkSeconds: settings.getOrDefault("idle.parkAfterSeconds"),
      continuesAfterReset: settings.getOrDefault("accounts.continueAfterReset"),
    };
  }

  private ringAfter(taskId: TaskId, milliseconds: number | null): void {
    clearTimeout(this.timers.get(taskId));
    this.timers.delete(taskId);
    if (milliseconds === null) return;
    const ring = (): void => {
      try {
        this.ring(taskId);
      } catch (error) {
        this.context.log.error(`Could not act on a deadline of task ${taskId}`, error);
        this.ringAfter(taskId, RETRY_MS);
      }
    };
    this.timers.set(taskId, setTimeout(ring, Math.max(0, Math.min(milliseconds, LONGEST_SLEEP_MS))));
  }

  private ring(taskId: TaskId): void {
    this.refreshSettings();
    const task = this.context.records.tasks.get(taskId);
    const deadline = task && deadlineOf(task, this.timeouts, Date.now());
    if (!deadline || deadline.at > Date.now()) return this.set(taskId, task);
    if (deadline.kind === "reset") return continueAfterLimitReset(this.context, taskId);
    // A task that waits for Cockpit has nothing to show.
    if (deadline.kind === "stall" && this.context.waitingCalls.has(taskId))
      return this.ringAfter(taskId, this.timeouts.stallSeconds * 1000);
    const folder = join(this.context.paths.runs, runOf(task) ?? "");
    const { program } = readProcesses(folder);
    const mustGuess = !agentWithId(task.agent.type).adapter?.reportsBackgroundWork;
    if (deadline.kind === "park" && program && hasDetachedMembers(markOf(folder), program, mustGuess)) {
      return this.ringAfter(taskId, Math.max(RETRY_MS, this.timeouts.parkSeconds * 1000));
    }
    applyRule(this.context, taskId, (change) => expire(change, this.timeouts, stderrOf(folder)));
  }
}
