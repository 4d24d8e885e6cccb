// A report together with what its task now waits for.
import type { Result } from "../../contract/operations/waiting.ts";
import type { BudgetKind, Report } from "../../contract/views.ts";
import { isShell, requestsOf, type Task } from "./task.ts";

/** A command that succeeds completes its task, and that is its result. Any other task was closed by someone. */
export const completedByItself = (task: Task): boolean =>
  task.phase.kind === "completed" && isShell(task) && task.exitCode === 0;

/** A budget that others spent says nothing of this task's result, unless a message now waits for it to be raised. */
export const budgetHoldingUp = ({ budgetReached, queue }: Task): BudgetKind | undefined =>
  queue.length > 0 ? budgetReached : undefined;

export function resultOf(task: Task, report: Report): Result {
  const isLatest = report.seq === task.latestReportSeq;
  return {
    ...report,
    budgetReached: report.budgetReached ?? (isLatest ? budgetHoldingUp(task) : undefined),
    name: task.name,
    turnRequests: isLatest ? requestsOf(task.phase) : [],
    hasPendingAsk: task.hasPendingAsk,
    exitCode: isLatest ? task.exitCode : null,
  };
}
