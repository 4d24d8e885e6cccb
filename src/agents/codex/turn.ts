// One Cockpit turn spans all the Codex turns of its goal and its sub-agents.
import type { TurnOutcome } from "../../core/agent-events.ts";
import { call } from "../json-rpc.ts";
import type { Notice, Turn } from "./frames.ts";
import { quotaOf } from "./inspect.ts";
import { itemCompleted, itemStarted, messageGrew } from "./items.ts";
import type { CodexStep } from "./state.ts";
import { readBackMode } from "./thread.ts";

export function endTurnIfQuiet(step: CodexStep): void {
  const { state } = step;
  const { outcome, answerKey } = state;
  const isAsking = Object.values(state.calls).includes("turn");
  if (!outcome || isAsking || Object.keys(state.activeTurns).length + state.expectedTurns.length > 0) return;
  if (state.goalActive && outcome.kind === "done") return;
  if (state.cancelling) call(step, "other", "thread/backgroundTerminals/clean", { threadId: state.threadId });
  step.emit({ kind: "turnEnded", outcome, answerKey });
  Object.assign(state, { outcome: null, answerKey: null, cancelling: false, requests: {}, fileChanges: {} });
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
  const others = state.expectedTurns.filter((other) => other !== threadId);
  state.expectedTurns = isExpected ? [...others, threadId] : others;
}

function outcomeOf({ state }: CodexStep, { status, error }: Turn): TurnOutcome {
  if (status === "interrupted") return { kind: "cancelled" };
  if (status !== "failed") return { kind: "done" };
  const message = error?.message ?? "Codex failed without giving a reason.";
  return error?.codexErrorInfo === "usageLimitExceeded"
    ? { kind: "limited", message, resetsAt: state.quotaResetsAt }
    : { kind: "failed", message };
}

function turnStarted(step: CodexStep, { threadId, turn }: Notice): void {
  const { state } = step;
  state.activeTurns[threadId] = turn.id;
  expectTurn(step, threadId, false);
  // A sub-agent that wakes after the turn's end begins a turn that the main thread takes no part in.
  state.outcome ??= threadId === state.threadId ? null : { kind: "done" };
  step.emit({ kind: "turnStarted" });
  if (state.cancelling) call(step, "other", "turn/interrupt", { threadId, turnId: turn.id });
}

/** A thread can be resumed only once it has a turn on disk. */
function noteSession(step: CodexStep): void {
  if (step.state.isSaved || !step.state.threadId) return;
  step.state.isSaved = true;
  step.emit({ kind: "session", id: step.state.threadId });
}

function countTokens(step: CodexStep, { threadId, tokenUsage: { total, last } }: Notice): void {
  const { state } = step;
  const isRepeat = state.countedTokens[threadId] === total.totalTokens;
  state.countedTokens[threadId] = total.totalTokens;
  // Outside a turn, the notice only restates a resumed thread's past.
  if (isRepeat || !state.activeTurns[threadId]) return;
  const { inputTokens, cachedInputTokens, outputTokens } = last;
  step.emit({ kind: "usage", usage: { inputTokens, cachedInputTokens, outputTokens, costUsd: null } });
}

function resetTimeOf({ primary, secondary }: Notice["rateLimits"]): number | null {
  const spent = [primary, secondary].filter((window) => window && window.usedPercent >= 100);
  const seconds = Math.max(0, ...(spent.length > 0 ? spent : [primary]).map((window) => window?.resetsAt ?? 0));
  return seconds > 0 ? seconds * 1000 : null;
}

export function receiveNotification(step: CodexStep, method: string, params: unknown): void {
  const { state } = step;
  const notice = params as Notice;
  const { threadId, item } = notice;
  const isMain = threadId === state.threadId;
  switch (method) {
    case "turn/started":
      return turnStarted(step, notice);
    case "turn/completed":
      delete state.activeTurns[threadId];
      if (isMain) {
        state.outcome = outcomeOf(step, notice.turn);
        state.lastTurnId = notice.turn.id;
        noteSession(step);
      }
      return endTurnIfQuiet(step);
    case "item/started":
      if (isMain && item.type !== "userMessage") noteSession(step);
      return itemStarted(step, item);
    case "item/completed":
      // A sub-agent's first turn may begin only after its parent's has ended.
      if (item.type === "subAgentActivity" && item.kind !== "interacted") {
        const hasBegun = item.agentThreadId in state.activeTurns || item.agentThreadId in state.countedTokens;
        expectTurn(step, item.agentThreadId, item.kind === "started" && !hasBegun);
        endTurnIfQuiet(step);
      }
      return itemCompleted(step, item, isMain);
    case "item/agentMessage/delta":
      return isMain ? messageGrew(step, notice) : undefined;
    case "serverRequest/resolved":
      delete state.requests[notice.requestId];
      return step.emit({ kind: "requestWithdrawn", requestId: String(notice.requestId) });
    case "thread/goal/updated":
    case "thread/goal/cleared":
      if (isMain) state.goalActive = notice.goal?.status === "active";
      return endTurnIfQuiet(step);
    case "thread/settings/updated":
      return isMain ? readBackMode(step, notice.threadSettings.approvalsReviewer) : undefined;
    case "thread/tokenUsage/updated":
      return countTokens(step, notice);
    case "account/rateLimits/updated":
      state.quotaResetsAt = resetTimeOf(notice.rateLimits);
      step.emit({ kind: "quota", windows: quotaOf(notice.rateLimits) });
  }
}
