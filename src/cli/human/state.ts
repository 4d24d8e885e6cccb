// How a task stands, in the words that a person's list, task view, live turn and dashboard share.
import { homedir } from "node:os";
import { basename } from "node:path";
import { hasFailed } from "../../contract/attention.ts";
import type { Activity, BudgetKind, Snapshot, Summary } from "../../contract/views.ts";
import { isInside } from "../../helpers/paths.ts";
import { literal } from "../../helpers/text.ts";
import { type Coloured, oneLine } from "./text.ts";

/** A list may hold only summaries. */
export type Listed = Summary & Partial<Snapshot>;

const stops: Record<NonNullable<Summary["stopReason"]>, Coloured> = {
  turn_ended: { text: "turn ended", colour: "green" },
  approval: { text: "needs approval", colour: "yellow" },
  question: { text: "has a question", colour: "yellow" },
  usage_limit: { text: "usage limit", colour: "yellow" },
  terminal_prompt: { text: "at a prompt", colour: "yellow" },
  runtime_error: { text: "error", colour: "red" },
  unknown: { text: "idle", colour: "dim" },
};

export function stateOf(task: Listed): Coloured {
  if (task.status === "completed") return { text: "completed", colour: "dim" };
  if (task.startFailed) return { text: "start failed", colour: "red" };
  if (task.stopReason === "approval" || task.stopReason === "question") return stops[task.stopReason];
  if (task.landing?.status === "running") return { text: "landing", colour: "cyan" };
  if (task.budgetReached) return { text: "budget reached", colour: "red" };
  if (task.needsResume && task.status !== "error") return { text: "needs resume", colour: "yellow" };
  if (task.queuePosition) return { text: `in line (${task.queuePosition})`, colour: "cyan" };
  if (task.stalledSince) return { text: "stalled", colour: "yellow" };
  if (task.activity?.kind === "verifying") return { text: "verifying", colour: "cyan" };
  if (task.stopReason === "turn_ended") {
    if (task.hasPendingAsk) return { text: "asks you", colour: "yellow" };
    if (hasFailed(task.landing) && !task.landing?.isRead) return { text: "not landed", colour: "red" };
    if (task.verification?.status === "failed") return { text: "verify failed", colour: "red" };
  }
  return task.stopReason ? stops[task.stopReason] : { text: "running", colour: "cyan" };
}

export const shortPath = (path: string): string =>
  isInside(path, homedir()) ? `~${path.slice(homedir().length)}` : path;

export const placeOf = ({ worktree, directory }: Listed): string =>
  oneLine(worktree ? `${basename(worktree.repository)} on ${worktree.branch}` : shortPath(directory));

/** In local time, with the date unless that is today. */
function clockTime(instant: string): string {
  const time = new Date(instant);
  const day = time.toDateString() === new Date().toDateString() ? "" : `${time.toDateString().slice(4, 10)} `;
  return day + time.toTimeString().slice(0, 5);
}

const budgetWords: Record<BudgetKind, string> = { cost: "cost", tokens: "token", minutes: "time" };

/** Why a task makes no progress, although it asks nothing. */
export function holdUpOf({ status, budgetReached, queuePosition, stalledSince }: Listed): string | undefined {
  if (status === "completed") return undefined;
  if (budgetReached) return `has reached its ${budgetWords[budgetReached]} budget`;
  if (queuePosition) return `waits in line, at place ${queuePosition}`;
  return stalledSince ? `has shown nothing since ${clockTime(stalledSince)}` : undefined;
}

const activities: Record<Activity["kind"], string> = {
  starting: "starting",
  checkpoint: "taking a checkpoint",
  thinking: "thinking",
  writing: "writing",
  command: "$",
  edit: "editing",
  tool: "using",
  subagent: "sub-agent",
  retrying: "retrying",
  compacting: "compacting",
  verifying: "verifying",
};

function doing(task: Listed): string {
  const { turnRequests: [request] = [], activity, landing, usageLimitResetAt } = task;
  if (request?.kind === "approval") return request.isPlan ? "a plan" : literal(request.detail);
  if (request) return request.questions?.[0]?.question ?? request.detail;
  const holdUp = holdUpOf(task);
  if (holdUp) return holdUp;
  if (task.errorMessage) return task.errorMessage;
  if (activity) return `${activities[activity.kind]} ${activity.detail ?? ""}`;
  if (usageLimitResetAt) return `resets at ${clockTime(usageLimitResetAt)}`;
  if (landing?.status === "landed") return `last landed on ${landing.target}`;
  return (hasFailed(landing) && landing?.message) || "";
}

/** What the task waits for or is doing, on one line. Empty if its state says it all. */
export const doingOf = (task: Listed): string => oneLine(doing(task)).trim();
