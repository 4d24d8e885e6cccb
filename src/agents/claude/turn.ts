// The frames of a Claude Code turn.
import type { TurnOutcome } from "../../core/agent-events.ts";
import { isoOfSeconds, say } from "../content.ts";
import type { AssistantFrame, Block, RateLimit, ResultFrame, StreamFrame } from "./frames.ts";
import { describeTool } from "./requests.ts";
import type { ClaudeStep } from "./state.ts";

/** These tools set a timer in the process. No frame says when it has fired, so it counts as background work. */
const TIMER_TOOLS = ["ScheduleWakeup", "CronCreate"];

export function trackBackground(step: ClaudeStep, id: string, isRunning: boolean): void {
  const others = step.state.backgroundTasks.filter((other) => other !== id);
  step.state.backgroundTasks = isRunning ? [...others, id] : others;
  step.emit({ kind: "backgroundWork", active: step.state.backgroundTasks.length > 0 });
}

/** A session can be resumed only once the model has answered in it. */
function noteSession(step: ClaudeStep, id: string | undefined): void {
  if (!id || id === step.state.sessionId) return;
  step.state.sessionId = id;
  step.emit({ kind: "session", id });
}

export function receiveStream(step: ClaudeStep, { event, parent_tool_use_id: parent }: StreamFrame): void {
  const { state } = step;
  if (parent) return;
  if (event.message) state.streamed = { messageId: event.message.id, length: 0 };
  if (!state.streamed || !event.delta?.text) return;
  say(step, state.streamed.messageId, "assistant", event.delta.text);
  state.streamed.length += event.delta.text.length;
  state.answerKey = state.streamed.messageId;
}

export function receiveAssistant(step: ClaudeStep, frame: AssistantFrame): void {
  const { state } = step;
  const { id, content } = frame.message;
  const isMain = !frame.parent_tool_use_id;
  if (isMain) {
    noteSession(step, frame.session_id);
    state.lastError = frame.error ?? null;
    state.anchor = frame.uuid ?? undefined;
  }
  for (const block of content) {
    if (block.type === "tool_use") {
      say(step, block.id, "tool", describeTool(block.name, block.input));
      if (TIMER_TOOLS.includes(block.name)) trackBackground(step, block.name, true);
    } else if (block.type === "text" && isMain && !frame.error) {
      const streamed = state.streamed?.messageId === id ? state.streamed : null;
      say(step, id, "assistant", block.text.slice(streamed?.length ?? 0));
      if (streamed) streamed.length = 0;
      state.answerKey = id;
    }
  }
}

const textOf = (content: string | { text: string }[] = ""): string =>
  typeof content === "string" ? content : content.map(({ text }) => text).join("");

export function receiveToolResults(step: ClaudeStep, content: string | Block[]): void {
  for (const block of typeof content === "string" ? [] : content) {
    if (block.type === "tool_result") say(step, block.tool_use_id, "tool", `\n${textOf(block.content)}`);
  }
}

export function receiveRateLimit(step: ClaudeStep, { status, rateLimitType, utilization, resetsAt }: RateLimit): void {
  // A subscription's plain throttling is "rejected" too, but names no quota.
  if (!rateLimitType && !resetsAt) return;
  step.state.spentQuota = status === "rejected" ? { resetsAt: resetsAt ? resetsAt * 1000 : null } : null;
  const usedPercent = utilization === undefined ? null : utilization * 100;
  step.emit({
    kind: "quota",
    windows: [{ name: rateLimitType ?? "quota", usedPercent, resetsAt: isoOfSeconds(resetsAt) }],
  });
}

function outcomeOf({ state }: ClaudeStep, frame: ResultFrame): TurnOutcome {
  if (!frame.is_error) return { kind: "done" };
  const message = frame.result || frame.errors?.join("\n") || "Claude Code failed without giving a reason.";
  // Without a spent quota, a rate_limit error is only throttling that outlasted the retries.
  if (state.lastError === "billing_error" || (state.lastError === "rate_limit" && state.spentQuota)) {
    return { kind: "limited", message, resetsAt: state.spentQuota?.resetsAt ?? null };
  }
  return { kind: "failed", message: state.lastError ? `${message} (${state.lastError})` : message };
}

export function receiveResult(step: ClaudeStep, frame: ResultFrame): void {
  const { state } = step;
  const { usage = {}, total_cost_usd: cost = state.costUsd, user_message_uuids: taken = state.unread } = frame;
  state.outcome = outcomeOf(step, frame);
  state.unread = state.unread.filter((id) => !taken.includes(id));
  if (!frame.is_error) noteSession(step, frame.session_id);
  if (!frame.is_error && state.answerKey === null && frame.result) {
    state.answerKey = frame.uuid ?? "result";
    say(step, state.answerKey, "assistant", frame.result);
  }
  const cachedInputTokens = usage.cache_read_input_tokens ?? 0;
  const inputTokens = (usage.input_tokens ?? 0) + (usage.cache_creation_input_tokens ?? 0) + cachedInputTokens;
  const costUsd = Math.max(0, cost - state.costUsd);
  step.emit({
    kind: "usage",
    usage: { inputTokens, cachedInputTokens, outputTokens: usage.output_tokens ?? 0, costUsd },
  });
  state.costUsd = cost;
}

/** Only `idle` ends a turn: sub-agents run on after the first result, and cause another. */
export function receiveSessionState(step: ClaudeStep, sessionState: string | undefined): void {
  const { state } = step;
  if (sessionState === "running") step.emit({ kind: "turnStarted" });
  // An idle that was sent before Claude read our latest message does not end that message's turn.
  if (sessionState !== "idle" || state.unread.length > 0) return;
  const { outcome, answerKey, anchor } = state;
  step.emit({ kind: "turnEnded", outcome: outcome ?? { kind: "done" }, answerKey, anchor });
  Object.assign(state, {
    anchor: undefined,
    outcome: null,
    answerKey: null,
    streamed: null,
    lastError: null,
    spentQuota: null,
    requests: {},
  });
}
