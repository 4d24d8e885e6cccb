// Passes each of Codex's notifications to the part that follows it.
import type { Todo } from "../../contract/items.ts";
import { unhandled } from "../../helpers/unhandled.ts";
import { read } from "../frame-checks.ts";
import { codexNotification } from "./frames.ts";
import { itemCompleted, itemStarted, messageGrew } from "./items.ts";
import type { CodexStep } from "./state.ts";
import { listSkills, readBackMode } from "./thread.ts";
import {
  endTurnIfQuiet,
  goalChanged,
  hookCompleted,
  noteSession,
  retry,
  trackSubAgent,
  turnCompleted,
  turnStarted,
} from "./turn.ts";
import { countTokens, receiveRateLimits } from "./usage.ts";

const toTodo = ({ step, status }: { step: string; status?: string }, index: number): Todo => ({
  id: String(index + 1),
  text: step,
  status: status === "completed" ? status : status === "inProgress" ? "in_progress" : "pending",
});

export function receiveNotification(step: CodexStep, name: string, unchecked: unknown): void {
  const notification = read(codexNotification, { method: name, params: unchecked }, "a Codex notification");
  if (!notification) return;
  const { state } = step;
  const { method, params } = notification;
  const threadId = "threadId" in params ? params.threadId : undefined;
  const isMain = threadId === state.threadId;
  const parentKey = isMain ? undefined : threadId;
  switch (method) {
    case "turn/started":
      return turnStarted(step, params.threadId, params.turn.id);
    case "turn/completed":
      return turnCompleted(step, params.threadId, params.turn);
    case "item/started":
      if (isMain && params.item?.type !== "userMessage") noteSession(step);
      if (params.item) itemStarted(step, params.item, parentKey);
      return;
    case "item/completed":
      if (!params.item) return;
      trackSubAgent(step, params.item, parentKey);
      return itemCompleted(step, params.item, parentKey);
    case "item/agentMessage/delta":
      if (isMain) messageGrew(step, params.itemId, params.delta);
      return;
    case "item/commandExecution/outputDelta":
      return step.emit({ kind: "output", key: params.itemId, text: params.delta });
    case "turn/plan/updated":
      if (isMain) step.emit({ kind: "todos", changes: params.plan.map(toTodo), isWholeList: true });
      return;
    case "error":
      if (isMain && params.willRetry) retry(step, params.error);
      return;
    case "hook/completed":
      if (isMain) hookCompleted(step, params.run);
      return;
    case "skills/changed":
      return listSkills(step);
    case "serverRequest/resolved":
      delete state.requests[params.requestId];
      return step.emit({ kind: "requestWithdrawn", requestId: String(params.requestId) });
    case "thread/goal/updated":
    case "thread/goal/cleared":
      if (isMain) goalChanged(step, params.goal?.status);
      return endTurnIfQuiet(step);
    case "thread/settings/updated":
      if (isMain) readBackMode(step, params.threadSettings.approvalsReviewer);
      return;
    case "thread/tokenUsage/updated":
      return countTokens(step, params.threadId, params.tokenUsage);
    case "account/rateLimits/updated":
      return receiveRateLimits(step, params.rateLimits);
    default:
      return unhandled(method);
  }
}
