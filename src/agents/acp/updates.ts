// An ACP session's updates, as conversation text.
import type { ContentBlock, SessionUpdate, ToolCallContent, ToolCallUpdate } from "@agentclientprotocol/sdk";
import { abridgeDetail, describeEdit, say } from "../content.ts";
import { type AcpStep, isInTurn, type ToolFacts } from "./state.ts";

const textOf = (block: ContentBlock): string => (block.type === "text" ? block.text : "");

function describeContent(content: ToolCallContent): string {
  if (content.type === "diff") return describeEdit(content.path, content.oldText, content.newText);
  return content.type === "content" ? textOf(content.content) : "";
}

function commandOf(rawInput: unknown): string | null {
  const command = (rawInput as { command?: unknown } | null | undefined)?.command;
  if (Array.isArray(command)) return command.join(" ");
  return typeof command === "string" ? command : null;
}

/** An update carries only the fields that changed. */
export function factsOf(step: AcpStep, update: ToolCallUpdate): ToolFacts {
  const known = step.state.tools[update.toolCallId];
  const diffs = (update.content ?? []).filter((content) => content.type === "diff");
  const input = (update.rawInput ?? {}) as { file_path?: unknown; filepath?: unknown; questions?: unknown };
  const named = [input.file_path, input.filepath].filter((path) => typeof path === "string");
  const paths = [...[...diffs, ...(update.locations ?? [])].map(({ path }) => path), ...named];
  const title = update.title ?? known?.title ?? "Tool call";
  const command = commandOf(update.rawInput) ?? known?.command ?? null;
  const rawInput = Object.keys(update.rawInput ?? {}).length > 0 ? `${title} ${JSON.stringify(update.rawInput)}` : "";
  const detail = command ?? (diffs.map(describeContent).join("\n") || rawInput || known?.detail || title);
  return {
    title,
    kind: update.kind ?? known?.kind ?? "other",
    command,
    paths: paths.length > 0 ? [...new Set(paths)] : (known?.paths ?? []),
    detail: abridgeDetail(detail),
    questions: Array.isArray(input.questions) ? input.questions : (known?.questions ?? null),
  };
}

function toolUpdated(step: AcpStep, update: ToolCallUpdate, isNew: boolean): void {
  const { state } = step;
  const facts = factsOf(step, update);
  const key = `tool-${update.toolCallId}`;
  if (isNew) {
    state.isInMessage = false;
    say(step, key, "tool", facts.detail);
  }
  if (update.status === "completed" || update.status === "failed") {
    const output = (update.content ?? []).map(describeContent).join("\n");
    say(step, key, "tool", output && `\n${output}`);
    delete state.tools[update.toolCallId];
  } else {
    state.tools[update.toolCallId] = facts;
  }
}

function messageGrew(step: AcpStep, text: string): void {
  const { state } = step;
  if (text === "") return;
  if (!state.isInMessage) state.messageCount += 1;
  state.isInMessage = true;
  const key = `message-${state.messageCount}`;
  if (isInTurn(step)) state.answerKey = key;
  say(step, key, "assistant", text);
}

export function receiveUpdate(step: AcpStep, update: SessionUpdate): void {
  const { state } = step;
  if (update.sessionUpdate === "available_commands_update") {
    state.commands = update.availableCommands.map(({ name }) => name).filter((name) => /^(goal|compact)$/.test(name));
    step.emit({ kind: "goalAvailable", available: state.commands.includes("goal") });
  }
  // Until then, a loading session replays history that is already stored.
  if (!state.isReady) return;
  if (update.sessionUpdate === "agent_message_chunk") messageGrew(step, textOf(update.content));
  else if (update.sessionUpdate === "tool_call") toolUpdated(step, update, true);
  else if (update.sessionUpdate === "tool_call_update") toolUpdated(step, update, false);
  else if (update.sessionUpdate === "usage_update" && update.cost?.currency === "USD") {
    const costUsd = Math.max(0, update.cost.amount - state.costUsd);
    state.costUsd = update.cost.amount;
    step.emit({ kind: "usage", usage: { inputTokens: 0, cachedInputTokens: 0, outputTokens: 0, costUsd } });
  }
}
