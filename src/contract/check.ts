// What `--check` counts as a success.
import { hasSucceeded } from "./attention.ts";
import type { Landings } from "./operations/finishing.ts";
import type { Results, Waited } from "./operations/waiting.ts";
import type { Report } from "./views.ts";

function isSuccess(report: Report | null, exitCode: number | null | undefined): boolean {
  if (!report || report.approvalEvent || report.cancelled || report.incomplete || report.budgetReached) return false;
  if (report.status === "completed") return exitCode === 0;
  return report.verification ? report.verification.status === "passed" : report.stopReason === "turn_ended";
}

export type Checked = Waited | Results | Landings;

export function passesCheck(answer: Checked): boolean {
  if ("landings" in answer) return answer.landings.every(hasSucceeded);
  if (!("reports" in answer)) return isSuccess(answer.report, answer.exitCode);
  const { reports, unreported } = answer;
  return unreported.length === 0 && reports.every((one) => !one.hasPendingAsk && isSuccess(one, one.exitCode));
}
