import type { FleetNode } from "../../contract/operations/fleet-views.ts";
import { stateOf } from "../../core/task/snapshot.ts";
import type { FleetRuns } from "./runs.ts";
import type { Step } from "./steps.ts";

export function holdUpOf({ services, asks, store }: FleetRuns, step: Step): Pick<FleetNode, "waitingFor" | "askId"> {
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
  (holdUpOf(runs, step).waitingFor ?? "usage_limit") !== "usage_limit";

/** A node in the shared worktree keeps its slot, as another would work among its unfinished files. */
export const lendsSlot = (runs: FleetRuns, step: Step): boolean =>
  step.origin?.isIsolated === true && needsPerson(runs, step);
