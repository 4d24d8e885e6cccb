// An ACP session's updates, as conversation text.
import { unhandled } from "../../helpers/unhandled.ts";
import { abridgeDetail, describeEdit, say } from "../content.ts";
import { isRecord, toText } from "../frame-checks.ts";
import { askedQuestions } from "../questions.ts";
import type { ContentBlock, SessionUpdate, ToolCall, ToolContent } from "./frames.ts";
import { type AcpStep, isInTurn, type ToolFacts } from "./state.ts";

const textOf = (block: ContentBlock): string => (block.type === "text" ? (block.text ?? "") : "");

function describeContent(content: ToolContent): string {
  if (content.type === "diff") return describeEdit(content.path, content.oldText, content.newText);
  return content.type === "content" ? textOf(content.content) : "";
}

function commandOf({ command }: Record<string, unknown>): string | null {
  if (Array.isArray(command)) return command.map(toText).join(" ");
  return typeof command === "string" ? command : null;
}

/** An update carries only the fields that changed. */
export function factsOf(step: AcpStep, update: ToolCall): ToolFacts {
  const known = step.state.tools[update.toolCallId];
  const diffs = (update.content ?? []).filter((content) => content.type === "diff");
  const input = isRecord(update.rawInput) ? update.rawInput : {};
  const named = [input.file_path, input.filepath].filter((path) => typeof path === "string");
  const paths = [...[...diffs, ...(update.locations ?? [])].map(({ path }) => path), ...named];
  const title = update.title ?? known?.title ?? "Tool call";
  const command = commandOf(input) ?? known?.command ?? null;
  const rawInput = Object.keys(update.rawInput ?? {}).length > 0 ? `${title} ${JSON.stringify(update.rawInput)}` : "";
  const detail = command ?? (diffs.map(describeContent).join("\n") || rawInput || known?.detail || title);
  return {
    title,
    kind: update.kind ?? known?.kind ?? "other",
    command,
    paths: paths.length > 0 ? [...new Set(paths)] : (known?.paths ?? []),
    detail: abridgeDetail(detail),
    questions: askedQuestions.safeParse(input.questions).data ?? known?.questions ?? null,
  };
}

function toolUpdated(step: AcpStep, update: ToolCall, isNew: boolean): void {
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

function commandsListed(step: AcpStep, commands: { name: string }[]): void {
  step.state.commands = commands.map(({ name }) => name).filter((name) => name === "goal" || name === "compact");
  step.emit({ kind: "goalAvailable", available: step.state.commands.includes("goal") });
}

/** The agent reports the session's total cost, and the event carries the increase. */
function costGrew(step: AcpStep, totalUsd: number): void {
  const costUsd = Math.max(0, totalUsd - step.state.costUsd);
  step.state.costUsd = totalUsd;
  step.emit({ kind: "usage", usage: { inputTokens: 0, cachedInputTokens: 0, outputTokens: 0, costUsd } });
}

export function receiveUpdate(step: AcpStep, update: SessionUpdate): void {
  // Until it is ready, a session that is being loaded replays history that Cockpit has already stored.
  if (!step.state.isReady && update.sessionUpdate !== "available_commands_update") return;
  switch (update.sessionUpdate) {
    case "available_commands_update":
      return commandsListed(step, update.availableCommands);
    case "agent_message_chunk":
      return messageGrew(step, textOf(update.content));
    case "tool_call":
      return toolUpdated(step, update, true);
    case "tool_call_update":
      return toolUpdated(step, update, false);
    case "usage_update":
      if (update.cost?.currency === "USD") costGrew(step, update.cost.amount);
      return;
    default:
      return unhandled(update);
  }
}
