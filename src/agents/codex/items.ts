// What Codex does in a turn, as conversation text.
import { abridgeDetail, say } from "../content.ts";
import type { Item } from "./frames.ts";
import type { CodexStep } from "./state.ts";

function trackCommand(step: CodexStep, id: string, isRunning: boolean): void {
  const others = step.state.runningCommands.filter((other) => other !== id);
  step.state.runningCommands = isRunning ? [...others, id] : others;
  step.emit({ kind: "backgroundWork", active: step.state.runningCommands.length > 0 });
}

export function itemStarted(step: CodexStep, item: Item): void {
  if (item.type === "commandExecution") {
    say(step, item.id, "tool", item.command);
    trackCommand(step, item.id, true);
  } else if (item.type === "fileChange") {
    const detail = abridgeDetail(item.changes.map(({ path, diff }) => `${path}\n${diff}`).join("\n"));
    step.state.fileChanges[item.id] = { paths: item.changes.map(({ path }) => path), detail };
    say(step, item.id, "tool", detail);
  } else if (item.type === "mcpToolCall") {
    say(step, item.id, "tool", `${item.server}.${item.tool} ${JSON.stringify(item.arguments)}`);
  }
}

export function messageGrew(step: CodexStep, itemId: string, delta: string): void {
  const length = step.state.streamed?.itemId === itemId ? step.state.streamed.length : 0;
  step.state.streamed = { itemId, length: length + delta.length };
  say(step, itemId, "assistant", delta);
}

export function itemCompleted(step: CodexStep, item: Item, isMain: boolean): void {
  const { state } = step;
  if (item.type === "agentMessage" && isMain) {
    say(step, item.id, "assistant", item.text.slice(state.streamed?.itemId === item.id ? state.streamed.length : 0));
    // An "async" message is a question asked in passing, and never the final answer.
    if (item.delivery !== "async") state.answerKey = item.id;
  } else if (item.type === "commandExecution") {
    say(step, item.id, "tool", item.aggregatedOutput ? `\n${item.aggregatedOutput}` : "");
    trackCommand(step, item.id, false);
  } else if (item.type === "fileChange") {
    delete state.fileChanges[item.id];
  } else if (item.type === "mcpToolCall" && item.result) {
    say(step, item.id, "tool", `\n${JSON.stringify(item.result.content)}`);
  }
}
