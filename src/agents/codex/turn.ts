// One Cockpit turn spans all the Codex turns of its goal and its sub-agents.

import { sentence } from "../../contract/sentences/index.ts";
import type { Said } from "../../contract/sentences/said.ts";
import type { TurnOutcome } from "../../core/task/agent-events.ts";
import { finish } from "../actions.ts";
import { toggled } from "../content.ts";
import { call } from "../json-rpc.ts";
import { blockedByHook, failure, readableError } from "../provider-errors.ts";
import { showSubagent } from "./actions.ts";
import type { EndedTurn, HookRun, Item, TurnError } from "./frames.ts";
import type { CodexStep } from "./state.ts";

const SPENT = /^(usage|\w+Spend)LimitExceeded$/;

const givenUpGoals: Record<string, Said> = {
  blocked: sentence("goal_blocked"),
  budgetLimited: sentence("goal_over_budget"),
  usageLimited: sentence("goal_limited"),
};

export function endTurnIfQuiet(step: CodexStep): void {
  const { state } = step;
  const { outcome, incomplete } = state;
  const isAsking = Object.values(state.calls).includes("turn");
  if (!outcome || isAsking || Object.keys(state.activeTurns).length + state.expectedTurns.length > 0) return;
  if (state.goalActive && outcome.kind === "done") return;
  if (state.cancelling) call(step, "other", "thread/backgroundTerminals/clean", { threadId: state.threadId });
  step.emit({
    kind: "turnEnded",
    outcome: outcome.kind === "done" && incomplete ? { kind: "done", incomplete } : outcome,
    answerKey: state.planKey ?? state.answerKey,
    anchor: state.lastTurnId ?? undefined,
  });
  Object.assign(state, {
    outcome: null,
    answerKey: null,
    planKey: null,
    streamed: null,
    incomplete: null,
    isModelSpent: false,
    cancelling: false,
    requests: {},
    fileChanges: {},
  });
}

export function cancel(step: CodexStep): void {
  const { state } = step;
  state.cancelling = true;
  // An active goal would start the next turn at once.
  if (state.goalActive) call(step, "other", "thread/goal/set", { threadId: state.threadId, status: "paused" });
  for (const [threadId, turnId] of Object.entries(state.activeTurns)) {
    call(step, "other", "turn/interrupt", { threadId, turnId });
  }
}

export function expectTurn({ state }: CodexStep, threadId: string, isExpected: boolean): void {
  state.expectedTurns = toggled(state.expectedTurns, threadId, isExpected);
}

function outcomeOf({ state }: CodexStep, { status, error }: EndedTurn): TurnOutcome {
  if (status === "interrupted") return { kind: "cancelled" };
  if (status !== "failed") return { kind: "done" };
  const message = readableError(error?.message ?? "") || sentence("failed_without_reason", { name: "Codex" });
  const info = error?.codexErrorInfo;
  if (typeof info === "string" && SPENT.test(info)) {
    // A limit on spending has nothing to do with the quota's windows.
    const quota = info === "usageLimitExceeded" && { resetsAt: state.quotaResetsAt, isModelOnly: state.isModelSpent };
    return { kind: "limited", message, resetsAt: null, ...quota };
  }
  return failure(message, info === "unauthorized" || JSON.stringify(info ?? "").includes('"httpStatusCode":401'));
}

export function retry(step: CodexStep, { message, additionalDetails }: TurnError): void {
  const reason = [additionalDetails && readableError(additionalDetails), message].filter(Boolean).join(". ");
  step.emit({ kind: "retrying", reason, cutKey: step.state.streamed?.itemId });
  step.state.streamed = null;
}

export function hookCompleted({ state }: CodexStep, { eventName, status, entries = [] }: HookRun): void {
  if (eventName !== "userPromptSubmit" || (status !== "blocked" && status !== "stopped")) return;
  state.incomplete = blockedByHook(entries.map(({ text }) => text).join("\n"));
}

export function goalChanged(step: CodexStep, status = "cleared"): void {
  const { state } = step;
  if (state.goalActive && Object.hasOwn(givenUpGoals, status)) state.incomplete = givenUpGoals[status] ?? null;
  state.goalActive = status === "active";
}

function registerSubagent(step: CodexStep, threadId: string, job?: string, parentKey?: string): void {
  const { state } = step;
  if (job || !state.subagents.includes(threadId)) showSubagent(step, threadId, job, parentKey);
  state.subagents = toggled(state.subagents, threadId, true);
}

export function turnStarted(step: CodexStep, threadId: string, turnId: string): void {
  const { state } = step;
  state.activeTurns[threadId] = turnId;
  expectTurn(step, threadId, false);
  // A sub-agent that wakes after the turn's end begins a turn that the main thread takes no part in.
  state.outcome ??= threadId === state.threadId ? null : { kind: "done" };
  step.emit({ kind: "turnStarted" });
  if (threadId !== state.threadId) registerSubagent(step, threadId);
  if (state.cancelling) call(step, "other", "turn/interrupt", { threadId, turnId });
}

/** A thread can be resumed only once it has a turn on disk. */
export function noteSession(step: CodexStep): void {
  if (step.state.isSaved || !step.state.threadId) return;
  step.state.isSaved = true;
  step.emit({ kind: "session", id: step.state.threadId });
}

export function turnCompleted(step: CodexStep, threadId: string, turn: EndedTurn): void {
  const { state } = step;
  delete state.activeTurns[threadId];
  if (threadId === state.threadId) {
    state.outcome = outcomeOf(step, turn);
    state.lastTurnId = turn.id ?? null;
    noteSession(step);
  } else {
    const status = turn.status === "failed" ? "failed" : turn.status === "interrupted" ? "cancelled" : "done";
    finish(step, threadId, { status, output: turn.error?.message });
  }
  endTurnIfQuiet(step);
}

/** A sub-agent's first turn may begin only after its parent's has ended, so it is expected from its spawning on. */
export function trackSubAgent(step: CodexStep, item: Item, parentKey?: string): void {
  if (item.type !== "subAgentActivity" || item.kind === "interacted") return;
  if (item.kind === "started") registerSubagent(step, item.agentThreadId, item.agentPath, parentKey);
  const { activeTurns, countedTokens } = step.state;
  const hasBegun = item.agentThreadId in activeTurns || item.agentThreadId in countedTokens;
  expectTurn(step, item.agentThreadId, item.kind === "started" && !hasBegun);
  endTurnIfQuiet(step);
}
