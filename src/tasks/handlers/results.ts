// `task wait --results`: one answer for several tasks, once none of them can go on by itself.
import type { Results } from "../../contract/operations/waiting.ts";
import type { Report } from "../../contract/views.ts";
import { budgetHoldingUp, resultOf } from "../../core/task/results.ts";
import { stateOf } from "../../core/task/snapshot.ts";
import { requestsOf, type Task, type TaskId } from "../../core/task/task.ts";
import type { WaitLimits } from "../../helpers/change-notifier.ts";
import type { Context } from "../context.ts";
import { findTask } from "../find.ts";

export interface Awaited {
  id: TaskId;
  /** Without it, only the latest report counts. */
  since?: number;
}

const isAboutRequest = ({ approvalEvent, stopReason }: Report): boolean =>
  approvalEvent !== undefined || stopReason === "approval" || stopReason === "question";

/** Null when the task has nothing to report and nothing under way, and undefined while a report can still come. */
function reportFor({ records: { reports } }: Context, task: Task, since?: number): Report | null | undefined {
  for (let seq = (since ?? task.reports.latestSeq) + 1; seq <= task.reports.latestSeq; seq++) {
    const report = reports.get(task.id, seq);
    if (report && !isAboutRequest(report)) return report;
  }
  const { status } = stateOf(task.phase);
  // A request that was seen before still waits for its decision, and a completed task makes no further report.
  const isStanding = requestsOf(task.phase).length > 0 || status === "completed" || budgetHoldingUp(task);
  if (status === "running" || (since !== undefined && !isStanding)) return undefined;
  return reports.get(task.id, task.reports.latestSeq);
}

export async function waitForResults(context: Context, awaited: Awaited[], limits: WaitLimits): Promise<Results> {
  const hasSettled = ({ id, since }: Awaited): boolean =>
    reportFor(context, findTask(context, id), since) !== undefined;
  const ids = awaited.map(({ id }) => id);
  const isWhole = await context.notifier.until(ids, () => awaited.every(hasSettled), limits);
  const results: Results = { reports: [], unreported: [], timeout: !isWhole };
  for (const { id, since } of awaited) {
    const task = findTask(context, id);
    const report = reportFor(context, task, since);
    if (report) results.reports.push(resultOf(task, report));
    else results.unreported.push(id);
  }
  return results;
}
