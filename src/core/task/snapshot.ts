import type { Activity, Report, Snapshot, Summary, Verification } from "../../contract/views.ts";
import { sandboxViewOf } from "../workspace/sandbox.ts";
import {
  hasFailedToStart,
  type Instant,
  isReady,
  isShell,
  isTerminal,
  needsResume,
  type Phase,
  requestsOf,
  stalledSinceOf,
  type Task,
} from "./task.ts";

export type PublicState = Pick<Report, "status" | "stopReason" | "waitingReason">;
type StopReason = NonNullable<Report["stopReason"]>;

const waitingReasons: Record<StopReason, Report["waitingReason"]> = {
  turn_ended: "turn_complete",
  approval: "permission",
  question: "question",
  usage_limit: "usage_limit",
  terminal_prompt: "terminal_prompt",
  runtime_error: "runtime_error",
  unknown: "unknown",
};

const idleReasons = { turnEnded: "turn_ended", terminalPrompt: "terminal_prompt", unknown: "unknown" } as const;

function stopReasonOf(phase: Phase): StopReason | null {
  switch (phase.kind) {
    case "queued":
    case "starting":
    case "opening":
    case "closing":
    case "verifying":
    case "completed":
      return null;
    case "inTurn":
      if (phase.requests.some(({ kind }) => kind === "approval")) return "approval";
      return phase.requests.length > 0 ? "question" : null;
    case "idle":
      return idleReasons[phase.why];
    case "limited":
      return "usage_limit";
    case "failed":
      return "runtime_error";
  }
}

export function stateOf(phase: Phase): PublicState {
  const stopReason = stopReasonOf(phase);
  if (stopReason === null) {
    return { status: phase.kind === "completed" ? "completed" : "running", stopReason, waitingReason: null };
  }
  const status = phase.kind === "failed" ? "error" : "waiting_confirmation";
  return { status, stopReason, waitingReason: waitingReasons[stopReason] };
}

export const iso = (instant: Instant): string => new Date(instant).toISOString();

export function summaryOf(task: Task): Summary {
  const { status, stopReason } = stateOf(task.phase);
  return {
    id: task.id,
    name: task.name,
    status,
    stopReason,
    hasPendingAsk: task.hasPendingAsk,
    parentMasterId: task.parentId,
    directory: task.directory,
    projectId: task.projectId,
    agentType: task.agentType,
    createdAt: iso(task.createdAt),
    updatedAt: iso(task.updatedAt),
  };
}

function activityOf(task: Task): Activity | null {
  const { phase, activity, lastActivityAt } = task;
  if (stateOf(phase).status !== "running" || phase.kind === "queued") return null;
  if (phase.kind === "verifying") {
    return { kind: "verifying", detail: task.scripts?.verify?.command ?? null, since: iso(lastActivityAt) };
  }
  if (phase.kind !== "inTurn") {
    return { kind: phase.kind === "starting" ? "starting" : "checkpoint", detail: null, since: iso(lastActivityAt) };
  }
  // A terminal does not say what it is doing.
  return activity && !isTerminal(task) ? { ...activity, since: iso(activity.since) } : null;
}

export const verificationOf = ({ verification }: Task): Verification | null =>
  verification ? { ...verification.result, ...(verification.isStale && { status: "stale" }) } : null;

function landingOf({ landing }: Task): Snapshot["landing"] {
  if (!landing) return null;
  const { holdsTask: _holds, isCancelled: _isCancelled, isRead = false, ...shown } = landing;
  return { ...shown, isRead };
}

export function snapshotOf(task: Task): Snapshot {
  const { phase, workplace, options } = task;
  const approvalMode = (phase.kind === "inTurn" && phase.modeUntilEnd) || options.approvalMode;
  const stalledSince = stalledSinceOf(task);
  return {
    ...summaryOf(task),
    waitingReason: stateOf(phase).waitingReason,
    readyForNextPrompt: isReady(task),
    needsResume: needsResume(task),
    startFailed: hasFailedToStart(task),
    errorMessage: phase.kind === "failed" ? phase.message : null,
    uiMode: task.uiMode,
    ...options,
    approvalMode,
    account: isShell(task) ? null : task.account.name,
    browserIdentity: task.browserIdentity,
    worktree: workplace.kind === "worktree" ? workplace.worktree : null,
    isPinned: task.isPinned,
    isMaster: workplace.kind === "managed" && workplace.purpose === "master",
    studio: workplace.kind === "managed" && workplace.purpose !== "master" ? workplace.purpose : null,
    createdByTaskId: task.createdByTaskId,
    goalCommandAvailable: task.goalAvailable,
    latestReportSeq: task.latestReportSeq,
    lastActivityAt: iso(task.lastActivityAt),
    turnRequests: requestsOf(phase),
    usageLimitResetAt: phase.kind === "limited" && phase.resetsAt !== null ? iso(phase.resetsAt) : null,
    exitCode: task.exitCode,
    isFleet: task.fleetRunId !== null,
    fleetRunId: task.fleetRunId,
    activity: activityOf(task),
    context: task.context ?? { usedTokens: null, maxTokens: null },
    // A borrowed session is another task's, until the agent has made its own copy.
    sessionId: task.session && !task.session.borrowed ? task.session.id : null,
    plannedAgentType: task.plannedAgentType,
    plannedModel: task.plannedChoice?.model ?? null,
    plannedEffort: task.plannedChoice?.effort ?? null,
    pendingApprovalMode: approvalMode === options.approvalMode ? null : options.approvalMode,
    isPlanning: task.planning !== undefined,
    verifyCommand: task.scripts?.verify?.command ?? null,
    verification: verificationOf(task),
    landing: landingOf(task),
    pullRequest: task.pullRequest ?? null,
    port: task.port ?? null,
    canServe: Boolean(task.scripts?.run),
    serverTaskId: task.serverTaskId ?? null,
    isSideShell: task.isSideShell,
    queuePosition: phase.kind === "queued" ? phase.position : null,
    budget: task.budget ?? null,
    budgetReached: task.budgetReached ?? null,
    budgetOwner: task.budgetOwner ?? null,
    stalledSince: stalledSince === null ? null : iso(stalledSince),
    sandbox: task.sandbox ? sandboxViewOf(task.sandbox) : null,
  };
}
