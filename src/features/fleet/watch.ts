// What a run learns from its tasks and Asks, in the transaction in which it happens.

import type { Ask } from "../../contract/operations/asks.ts";
import type { FleetNode } from "../../contract/operations/fleet-views.ts";
import { type Said, sentence } from "../../contract/sentences/index.ts";
import type { Report } from "../../contract/views.ts";
import { stateOf } from "../../core/task/snapshot.ts";
import { openingOf, type Task } from "../../core/task/task.ts";
import type { FleetRuns } from "./runs.ts";
import type { Step } from "./steps.ts";

/** An answer that came during the turn is in the queue, or has begun the next turn already. */
function awaitsAnswer(task: Task): boolean {
  const { hasPendingAsk, queue, phase } = task;
  const next = phase.kind === "inTurn" ? [phase.turn] : openingOf(task);
  return hasPendingAsk || [...next, ...queue].some(({ trigger }) => trigger === "ask");
}

/** Whether a report ends a node's work, in success or failure. A pause, such as for an approval, does not. */
export function isEnding(task: Task, report: Report): boolean {
  if (report.approvalEvent) return false;
  if (report.cancelled || report.budgetReached || report.status === "error" || report.status === "completed")
    return true;
  return report.stopReason === "turn_ended" && report.trigger !== "notice" && !awaitsAnswer(task);
}

/** Logs that a task or an Ask waits, under its step if that is running. */
function logWait(runs: FleetRuns, runId: string, waiterId: string, what: Said, wakes = true): void {
  const step = runs.store
    .steps(runId)
    .find((one) => one.status === "running" && (one.taskId ?? one.askId) === waiterId);
  if (runs.store.get(runId)) runs.log(runId, step?.key ?? null, "waiting", what, wakes);
}

export function sawReport(runs: FleetRuns, task: Task, report: Report): void {
  if (!task.fleetRunId) return;
  if (isEnding(task, report)) return runs.store.addEnding(task.id, report.seq);
  if (report.approvalEvent === "approval_resolved" || report.stopReason === "turn_ended") return;
  const what = sentence("task_waits", { taskId: task.id, waitsFor: report.stopReason });
  logWait(runs, task.fleetRunId, task.id, what, report.stopReason !== "usage_limit");
}

export function sawAsk(runs: FleetRuns, { id, fleetRunId, taskId, status }: Ask): void {
  if (!fleetRunId) return;
  // A task whose Ask was closed waits for someone to write to it.
  if (status === "pending" || (status === "closed" && taskId))
    logWait(runs, fleetRunId, taskId ?? id, sentence("ask_waits", { askId: id, waitsFor: status }));
  else runs.announce(fleetRunId);
}

export function waitingStateOf(
  { services, asks, store }: FleetRuns,
  step: Step,
): Pick<FleetNode, "waitingFor" | "askId"> {
  const { status, askId, taskId, origin } = step;
  if (status !== "running") return { askId };
  if (askId) return { askId, waitingFor: asks.find(askId).status === "pending" ? "ask" : undefined };
  const task = taskId && origin ? services.records.tasks.get(taskId) : undefined;
  if (!task || !origin || store.endingAfter(task.id, origin.reportSeq)) return {};
  const { stopReason } = stateOf(task.phase);
  if (stopReason === "approval" || stopReason === "question") return { waitingFor: stopReason };
  if (task.hasPendingAsk)
    return { waitingFor: "ask", askId: asks.pendingOf(task.id).find(({ isAside }) => !isAside)?.id };
  if (stopReason === "usage_limit") return { waitingFor: stopReason };
  return stopReason && task.reports.latestSeq > origin.reportSeq ? { waitingFor: "message" } : {};
}

export const needsPerson = (runs: FleetRuns, step: Step): boolean =>
  (waitingStateOf(runs, step).waitingFor ?? "usage_limit") !== "usage_limit";

/** A node in the shared worktree keeps its slot, as another would work among its unfinished files. */
export const lendsSlot = (runs: FleetRuns, step: Step): boolean =>
  step.origin?.isIsolated === true && needsPerson(runs, step);
