// A report together with what its task now waits for.
import type { Result } from "../../contract/operations/waiting.ts";
import type { BudgetKind, Report } from "../../contract/views.ts";
import { isShell, requestsOf, type Task } from "./task.ts";

/** A command that succeeds completes its task, and that is its result. Any other task was closed by someone. */
export const completedByItself = (task: Task): boolean =>
  task.phase.kind === "completed" && isShell(task) && task.runs.exitCode === 0;

/** A budget that others spent says nothing of this task's result, unless a message now waits for it to be raised. */
export const budgetHoldingUp = ({ budget, queue }: Task): BudgetKind | undefined =>
  queue.length > 0 ? budget.reached : undefined;

export function resultOf(task: Task, report: Report): Result {
  const isLatest = report.seq === task.reports.latestSeq;
  return {
    ...report,
    budgetReached: report.budgetReached ?? (isLatest ? budgetHoldingUp(task) : undefined),
    name: task.name,
    turnRequests: isLatest ? requestsOf(task.phase) : [],
    hasPendingAsk: task.hasPendingAsk,
    exitCode: isLatest ? task.runs.exitCode : null,
  };
}
