// One Cockpit turn spans all the Codex turns of its goal and its sub-agents.

import type { TurnOutcome } from "../../core/agent-events.ts";
import { unhandled } from "../../helpers/unhandled.ts";
import { read } from "../frame-checks.ts";
import { call } from "../json-rpc.ts";
import { codexNotification, type EndedTurn, type Item, type RateLimits, type TokenUsage } from "./frames.ts";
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
  step.emit({ kind: "turnEnded", outcome, answerKey, anchor: state.lastTurnId ?? undefined });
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

function outcomeOf({ state }: CodexStep, { status, error }: EndedTurn): TurnOutcome {
  if (status === "interrupted") return { kind: "cancelled" };
  if (status !== "failed") return { kind: "done" };
  const message = error?.message ?? "Codex failed without giving a reason.";
  return error?.codexErrorInfo === "usageLimitExceeded"
    ? { kind: "limited", message, resetsAt: state.quotaResetsAt }
    : { kind: "failed", message };
}

function turnStarted(step: CodexStep, threadId: string, turnId: string): void {
  const { state } = step;
  state.activeTurns[threadId] = turnId;
  expectTurn(step, threadId, false);
  // A sub-agent that wakes after the turn's end begins a turn that the main thread takes no part in.
  state.outcome ??= threadId === state.threadId ? null : { kind: "done" };
  step.emit({ kind: "turnStarted" });
  if (state.cancelling) call(step, "other", "turn/interrupt", { threadId, turnId });
}

/** A thread can be resumed only once it has a turn on disk. */
function noteSession(step: CodexStep): void {
  if (step.state.isSaved || !step.state.threadId) return;
  step.state.isSaved = true;
  step.emit({ kind: "session", id: step.state.threadId });
}

function countTokens(step: CodexStep, threadId: string, { total, last }: TokenUsage): void {
  const { state } = step;
  const isRepeat = state.countedTokens[threadId] === total.totalTokens;
  state.countedTokens[threadId] = total.totalTokens;
  // Outside a turn, the notice only repeats what a resumed thread used earlier.
  if (isRepeat || !state.activeTurns[threadId]) return;
  const { inputTokens, cachedInputTokens, outputTokens } = last;
  step.emit({ kind: "usage", usage: { inputTokens, cachedInputTokens, outputTokens, costUsd: null } });
}

function resetTimeOf({ primary, secondary }: RateLimits): number | null {
  const spent = [primary, secondary].filter((window) => window && window.usedPercent >= 100);
  const seconds = Math.max(0, ...(spent.length > 0 ? spent : [primary]).map((window) => window?.resetsAt ?? 0));
  return seconds > 0 ? seconds * 1000 : null;
}

function turnCompleted(step: CodexStep, threadId: string, turn: EndedTurn): void {
  const { state } = step;
  delete state.activeTurns[threadId];
  if (threadId === state.threadId) {
    state.outcome = outcomeOf(step, turn);
    state.lastTurnId = turn.id ?? null;
    noteSession(step);
  }
  endTurnIfQuiet(step);
}

/** A sub-agent's first turn may begin only after its parent's has ended, so it is expected from its spawning on. */
function trackSubAgent(step: CodexStep, item: Item): void {
  if (item.type !== "subAgentActivity" || item.kind === "interacted") return;
  const { activeTurns, countedTokens } = step.state;
  const hasBegun = item.agentThreadId in activeTurns || item.agentThreadId in countedTokens;
  expectTurn(step, item.agentThreadId, item.kind === "started" && !hasBegun);
  endTurnIfQuiet(step);
}

export function receiveNotification(step: CodexStep, name: string, unchecked: unknown): void {
  const notification = read(codexNotification, { method: name, params: unchecked }, "a Codex notification");
  if (!notification) return;
  const { state } = step;
  const { method, params } = notification;
  const isMain = "threadId" in params && params.threadId === state.threadId;
  switch (method) {
    case "turn/started":
      return turnStarted(step, params.threadId, params.turn.id);
    case "turn/completed":
      return turnCompleted(step, params.threadId, params.turn);
    case "item/started":
      if (isMain && params.item?.type !== "userMessage") noteSession(step);
      if (params.item) itemStarted(step, params.item);
      return;
    case "item/completed":
      if (!params.item) return;
      trackSubAgent(step, params.item);
      return itemCompleted(step, params.item, isMain);
    case "item/agentMessage/delta":
      if (isMain) messageGrew(step, params.itemId, params.delta);
      return;
    case "serverRequest/resolved":
      delete state.requests[params.requestId];
      return step.emit({ kind: "requestWithdrawn", requestId: String(params.requestId) });
    case "thread/goal/updated":
    case "thread/goal/cleared":
      if (isMain) state.goalActive = params.goal?.status === "active";
      return endTurnIfQuiet(step);
    case "thread/settings/updated":
      if (isMain) readBackMode(step, params.threadSettings.approvalsReviewer);
      return;
    case "thread/tokenUsage/updated":
      return countTokens(step, params.threadId, params.tokenUsage);
    case "account/rateLimits/updated":
      state.quotaResetsAt = resetTimeOf(params.rateLimits);
      return step.emit({ kind: "quota", windows: quotaOf(params.rateLimits) });
    default:
      return unhandled(method);
  }
}
