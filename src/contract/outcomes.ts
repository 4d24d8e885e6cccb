// What a report comes to, and how outcomes and figures read, in the terminal and in the app.

import { hasSucceeded } from "./attention.ts";
import type { Landings } from "./operations/finishing.ts";
import type { Digest, DigestTask, DigestWork } from "./operations/morning.ts";
import type { Results, Waited } from "./operations/waiting.ts";
import type { Outcome, Report } from "./views.ts";

/** Why work that has stopped is no success, whatever a verification says. */
export type Shortfall = Extract<Outcome, "failed" | "incomplete" | "cancelled">;

export function shortfallOf(report: Report, exitCode: number | null | undefined): Shortfall | null {
  if (report.status === "completed") return exitCode === 0 ? null : "cancelled";
  if (report.budgetReached && report.cancelled) return "incomplete";
  if (report.status === "error") return "failed";
  if (report.stopReason === "usage_limit" || report.incomplete) return "incomplete";
  return report.cancelled ? "cancelled" : null;
}

/** How the work stood at this report. Null if it is not about the work, as that of a resume is not. */
export function outcomeOfReport(
  report: Report,
  { exitCode, hasPendingAsk }: { exitCode?: number | null; hasPendingAsk?: boolean } = {},
): Outcome | null {
  const { status, stopReason, verification } = report;
  if (report.approvalEvent === "approval_resolved") return null;
  if (stopReason === "approval" || stopReason === "question") return stopReason;
  if (report.budgetReached) return "budget";
  if (hasPendingAsk) return "ask";
  if (stopReason === "usage_limit") return stopReason;
  if (stopReason === "terminal_prompt") return "prompt";
  // A `task verify` reports the stop that the task is still in, and is judged by its own result.
  const isVerifyOnly = verification !== undefined && report.turn === null;
  const shortfall = isVerifyOnly ? null : shortfallOf(report, exitCode);
  if (shortfall) return shortfall;
  if (verification) return verification.status === "passed" ? "verified" : "verification_failed";
  return stopReason === "turn_ended" || status === "completed" ? "ended" : null;
}

/** Nothing holds the work up, and nothing went wrong. */
export const isSuccess = (outcome: Outcome | null): boolean =>
  outcome === "ended" || outcome === "verified" || outcome === "landed";

export type Checked = Waited | Results | Landings;

/** What `--check` makes of an answer. */
export function passesCheck(answer: Checked): boolean {
  if ("landings" in answer) return answer.landings.every(hasSucceeded);
  if (!("reports" in answer)) return answer.report !== null && isSuccess(outcomeOfReport(answer.report, answer));
  return answer.unreported.length === 0 && answer.reports.every((one) => isSuccess(outcomeOfReport(one, one)));
}

export type Tone = "good" | "plain" | "busy" | "warning" | "bad";

export const outcomeLooks = {
  approval: ["Needs approval", "warning"],
  question: ["Has a question", "warning"],
  ask: ["Needs a decision", "warning"],
  prompt: ["At a prompt", "plain"],
  budget: ["Budget spent", "warning"],
  stalled: ["Stalled", "warning"],
  cut_off: ["Cut off", "warning"],
  usage_limit: ["Usage limit", "warning"],
  paused: ["Paused", "warning"],
  switched_off: ["Switched off", "warning"],
  failed: ["Failed", "bad"],
  verification_failed: ["Verification failed", "bad"],
  incomplete: ["Incomplete", "bad"],
  landing_failed: ["Did not land", "bad"],
  cancelled: ["Cancelled", "plain"],
  queued: ["Waiting in line", "busy"],
  running: ["Running", "busy"],
  ended: ["Ended, not verified", "plain"],
  verified: ["Verified", "good"],
  landed: ["Landed", "good"],
} as const satisfies Record<Outcome, [string, Tone]>;

/** Whole cents, except that an amount under a cent keeps two digits, so that it does not read as free. */
export function formatCost(usd: number): string {
  const isUnderCent = usd > 0 && usd < 0.01;
  return `$${isUnderCent ? usd.toLocaleString("en-US", { maximumSignificantDigits: 2 }) : usd.toFixed(2)}`;
}

export function formatDuration(seconds: number): string {
  const minutes = Math.round(seconds / 60);
  if (seconds < 60) return `${Math.round(seconds)} s`;
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** Each task is followed by its children, and each Fleet run by its nodes. */
export function inFamilyOrder({ tasks, runs }: Digest): (DigestWork & Partial<DigestTask>)[] {
  const told = new Set([...tasks, ...runs].map(({ id }) => id));
  const members = new Map<string | undefined, DigestTask[]>();
  for (const task of tasks) {
    const head = [task.parentMasterId, task.fleetRunId].find((id): id is string => told.has(id ?? ""));
    members.set(head, [...(members.get(head) ?? []), task]);
  }
  const withMembers = (work: DigestWork): DigestWork[] => [work, ...(members.get(work.id) ?? []).flatMap(withMembers)];
  return [...(members.get(undefined) ?? []), ...runs].flatMap(withMembers);
}
