// An ACP session's updates.
import { unhandled } from "../../helpers/unhandled.ts";
import { notice, say } from "../actions.ts";
import type { PlanEntries, SessionUpdate } from "./frames.ts";
import { modeChanged } from "./modes.ts";
import { type AcpStep, isInTurn } from "./state.ts";
import { callUpdated, textOf } from "./tools.ts";

type Update<Kind extends SessionUpdate["sessionUpdate"]> = Extract<SessionUpdate, { sessionUpdate: Kind }>;

function textGrew(step: AcpStep, kind: "message" | "reasoning", text: string, messageId = ""): void {
  const { state } = step;
  if (text === "") return;
  const openText = `${kind}:${messageId}`;
  if (!state.isInMessage || (state.openText ?? openText) !== openText) state.messageCount += 1;
  Object.assign(state, { isInMessage: true, openText });
  const key = `message-${state.messageCount}`;
  if (kind === "message" && isInTurn(step)) state.answerKey = key;
  say(step, { key }, kind, text);
}

function answerGrew(step: AcpStep, text: string, messageId: string | undefined): void {
  const { state } = step;
  const [, label, remark = ""] = (step.dialect.mixesRemarksIn && /^(Info|Error): (.+)/s.exec(text)) || [];
  if (state.heldError) textGrew(step, "message", state.heldError, messageId);
  state.heldError = label === "Error" ? text : null;
  if (!label) return textGrew(step, "message", text, messageId);
  if (label !== "Info") return;
  if (/retrying/i.test(remark)) {
    step.emit({
      kind: "retrying",
      reason: remark,
      cutKey: state.isInMessage ? `message-${state.messageCount}` : undefined,
    });
  } else {
    notice(step, "other", remark);
  }
  state.isInMessage = false;
}

function commandsListed(step: AcpStep, { availableCommands: listed }: Update<"available_commands_update">): void {
  const commands = listed.map(({ name, description = "", input }) => ({
    name,
    description,
    argumentHint: input?.hint ?? null,
    invocation: `/${name}`,
  }));
  step.state.commands = listed.map(({ name }) => name).filter((name) => name === "goal" || name === "compact");
  step.emit({ kind: "commands", commands });
  step.emit({ kind: "goalAvailable", available: step.state.commands.includes("goal") });
}

function todosListed(step: AcpStep, entries: PlanEntries | undefined): void {
  const changes = entries?.map(({ content, status }, index) => ({ id: String(index + 1), text: content, status }));
  if (changes) step.emit({ kind: "todos", changes, isWholeList: true });
}

/** The agent reports the session's total cost, and the event carries the increase. */
function usageUpdated(step: AcpStep, { used, size, cost }: Update<"usage_update">): void {
  const { state } = step;
  if (used !== undefined) step.emit({ kind: "context", usedTokens: used, maxTokens: size || undefined });
  if (cost?.currency !== "USD") return;
  // Some agents count from nothing again in each process.
  const costUsd = cost.amount < state.costUsd ? cost.amount : cost.amount - state.costUsd;
  state.costUsd = cost.amount;
  const usage = { inputTokens: 0, cachedInputTokens: 0, outputTokens: 0, costUsd };
  step.emit({ kind: "usage", usage, sessionCostUsd: cost.amount });
}

export function receiveUpdate(step: AcpStep, update: SessionUpdate): void {
  // Until it is ready, a session that is being loaded replays history that Cockpit has already stored.
  if (!step.state.isReady && update.sessionUpdate !== "available_commands_update") return;
  switch (update.sessionUpdate) {
    case "available_commands_update":
      return commandsListed(step, update);
    case "agent_message_chunk":
      return answerGrew(step, textOf(update.content), update.messageId);
    case "agent_thought_chunk":
      return textGrew(step, "reasoning", textOf(update.content), update.messageId);
    case "tool_call":
    case "tool_call_update":
      todosListed(step, step.dialect.todosIn?.(update));
      return callUpdated(step, update, update.sessionUpdate === "tool_call");
    case "plan":
      return todosListed(step, update.entries);
    case "current_mode_update":
      return modeChanged(step, update.currentModeId);
    case "usage_update":
      return usageUpdated(step, update);
    default:
      return unhandled(update);
  }
}
