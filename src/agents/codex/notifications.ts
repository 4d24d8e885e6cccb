// Codex's notifications. Those about items are handled here, and the others passed on.

import type { Todo } from "../../contract/items.ts";
import { unhandled } from "../../helpers/errors.ts";
import { abridgeDetail, COMPACTED, finish, notice, say, showPlan } from "../actions.ts";
import { toggled } from "../content.ts";
import { read } from "../frame-checks.ts";
import { toQuestions } from "../questions.ts";
import { beginAction, describeChanges, endAction, pathsOf } from "./actions.ts";
import { codexNotification, type Item } from "./frames.ts";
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

function trackCommand(step: CodexStep, id: string, isRunning: boolean): void {
  step.state.runningCommands = toggled(step.state.runningCommands, id, isRunning);
  step.emit({ kind: "backgroundWork", active: step.state.runningCommands.length > 0 });
}

/** `parentKey` is the thread of the sub-agent whose item this is. */
function itemStarted(step: CodexStep, item: Item, parentKey?: string): void {
  beginAction(step, item, parentKey);
  if (item.type === "commandExecution") {
    trackCommand(step, item.id, true);
  } else if (item.type === "fileChange") {
    const detail = abridgeDetail(describeChanges(item.changes));
    step.state.fileChanges[item.id] = { paths: pathsOf(item.changes), detail };
  } else if (item.type === "userMessage" && item.clientId) {
    step.emit({ kind: "promptRead", id: item.clientId });
  } else if (item.type === "contextCompaction" && !parentKey) {
    step.emit({ kind: "compacting" });
  }
}

function appendMessage(step: CodexStep, itemId: string, delta: string): void {
  const length = step.state.streamed?.itemId === itemId ? step.state.streamed.length : 0;
  step.state.streamed = { itemId, length: length + delta.length };
  say(step, { key: itemId }, "message", delta);
}

function messageCompleted(step: CodexStep, item: Extract<Item, { type: "agentMessage" }>, parentKey?: string): void {
  const { state } = step;
  const { id: key, text, delivery, questions = [] } = item;
  if (questions.length > 0) {
    const asked = questions.map(({ title, options }) => ({
      question: title,
      options: options?.map((label) => ({ label })),
    }));
    return step.emit({ kind: "aside", key, questions: toQuestions(asked) });
  }
  say(step, { key, parentKey }, "message", text.slice(state.streamed?.itemId === key ? state.streamed.length : 0));
  if (parentKey) return finish(step, parentKey, { status: "running", output: text });
  state.streamed = null;
  // An "async" message is said in passing, and is never the final answer.
  if (delivery !== "async") state.answerKey = key;
}

function itemCompleted(step: CodexStep, item: Item, parentKey?: string): void {
  const { state } = step;
  endAction(step, item, parentKey);
  switch (item.type) {
    case "agentMessage":
      return messageCompleted(step, item, parentKey);
    case "reasoning":
      return say(step, { key: item.id, parentKey }, "reasoning", item.summary?.join("\n\n") ?? "");
    case "plan":
      if (!parentKey) state.planKey = item.id;
      return showPlan(step, { key: item.id, parentKey }, item.text);
    case "commandExecution":
      return trackCommand(step, item.id, false);
    case "fileChange":
      delete state.fileChanges[item.id];
      return;
    case "contextCompaction":
      if (!parentKey) notice(step, "compaction", COMPACTED);
      return;
  }
}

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
      if (isMain) appendMessage(step, params.itemId, params.delta);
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
