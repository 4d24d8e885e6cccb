// What needs a person. The app's inbox and its notifications both follow this rule.
import type { Autorun } from "./operations/autoruns.ts";
import type { FleetRunSummary } from "./operations/fleet-views.ts";
import type { Landing, Snapshot } from "./views.ts";

export type Attention =
  "approval" | "question" | "budget" | "stalled" | "limit" | "error" | "unlanded" | "unverified" | "result" | "prompt";

export type RunAttention = "paused" | "failed" | "stuck";
export type ScheduleAttention = "switchedOff" | "unstarted";

export interface Alert {
  kind: Attention | "ask" | "notice" | RunAttention | ScheduleAttention;
  title: string;
  /** Where in the app it leads, such as `task/ID`. */
  route: string;
  /** A newer alert with the same tag replaces it. */
  tag: string;
}

export const hasSucceeded = ({ status }: Landing): boolean => status === "landed" || status === "updated";

export const hasFailed = (landing: Landing | null | undefined): boolean =>
  Boolean(landing && landing.status !== "running" && !hasSucceeded(landing));

/** A budget is raised where it was given. A Fleet node's fails the node, which is its run's to tell. */
const hasSpentOwnBudget = ({ id, status, isFleet, budgetOwner }: Snapshot): boolean =>
  status !== "completed" && !isFleet && budgetOwner?.id === id;

/** `readSeq` is the last report that the user has read or dismissed. */
export function attentionOf(task: Snapshot, readSeq = 0): Attention | null {
  const { outcome, stopReason } = task;
  if (outcome === "approval" || outcome === "question" || outcome === "stalled") return outcome;
  if (hasSpentOwnBudget(task)) return "budget";

  if (hasFailed(task.landing) && !task.landing?.isRead) return "unlanded";
  if (task.latestReportSeq <= readSeq) return null;
  if (stopReason === "usage_limit") return "limit";
  if (stopReason === "runtime_error") return "error";
  // A child's or a Fleet node's result is for its parent or run, and a pending Ask has its own inbox entry.
  if (task.parentMasterId || task.isFleet || task.hasPendingAsk) return null;
  if (stopReason === "terminal_prompt") return "prompt";
  if (stopReason !== "turn_ended") return null;
  return outcome === "verification_failed" ? "unverified" : "result";
}

/** A run is marked as read by its end time, so one that is retried and fails again shows as unread. */
export const markOfRun = ({ endedAt }: FleetRunSummary): number => (endedAt ? Date.parse(endedAt) : 0);

export function attentionOfRun(run: FleetRunSummary, mark = 0): RunAttention | null {
  if (run.failingJob) return "stuck";
  return run.status === "paused" || (run.status === "failed" && markOfRun(run) > mark) ? run.status : null;
}

/** A schedule is marked as read by the time of its problem, so the next problem shows as unread. */
export const markOfAutorun = ({ problem }: Autorun): number => (problem ? Date.parse(problem.at) : 0);

export function attentionOfAutorun(autorun: Autorun, mark = 0): ScheduleAttention | null {
  if (markOfAutorun(autorun) <= mark) return null;
  return autorun.enabled || autorun.type === "once" ? "unstarted" : "switchedOff";
}
