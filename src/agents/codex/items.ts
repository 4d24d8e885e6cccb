// Follows the items of Codex's turns.
import { abridgeDetail, COMPACTED, finish, notice, say, showPlan } from "../actions.ts";
import { toggled } from "../content.ts";
import { toQuestions } from "../questions.ts";
import { beginAction, describeChanges, endAction, pathsOf } from "./actions.ts";
import type { Item } from "./frames.ts";
import type { CodexStep } from "./state.ts";

function trackCommand(step: CodexStep, id: string, isRunning: boolean): void {
  step.state.runningCommands = toggled(step.state.runningCommands, id, isRunning);
  step.emit({ kind: "backgroundWork", active: step.state.runningCommands.length > 0 });
}

/** `parentKey` is the thread of the sub-agent whose item this is. */
export function itemStarted(step: CodexStep, item: Item, parentKey?: string): void {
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

export function messageGrew(step: CodexStep, itemId: string, delta: string): void {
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

export function itemCompleted(step: CodexStep, item: Item, parentKey?: string): void {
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
