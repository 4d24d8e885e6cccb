// The conversation items that all adapters make, each within its limit of size.

import type { NoticeTopic, Todo } from "../contract/items.ts";
import { limits } from "../contract/limits.ts";
import { type Said, sentence } from "../contract/sentences/index.ts";
import type { ToolResult } from "../core/task/items.ts";
import { unhandled } from "../helpers/errors.ts";
import { abridge } from "../helpers/text.ts";
import type { AdapterStep } from "./adapter.ts";

/** Whatever takes events: a running adapter's step, or the reader of an imported session. */
export type Emitter = Pick<AdapterStep<unknown>, "emit">;

interface ItemKey {
  key: string;
  /** The key of the sub-agent whose item this is. */
  parentKey?: string;
}

export type Action =
  | { kind: "command"; command: string; output?: string }
  | { kind: "edit"; paths: string[]; patch?: string }
  | { kind: "tool"; name: string; input: unknown }
  | { kind: "subagent"; job: string };

export const COMPACTED = sentence("compacted");

export const abridgeDetail = (detail: string): string => abridge(detail, limits.detailCharacters);

const short = (text: string): string => abridge(text, limits.toolTextCharacters);

export function say(step: Emitter, itemKey: ItemKey, kind: "message" | "reasoning", text: string): void {
  if (text) step.emit({ kind: "item", item: { ...itemKey, kind, text } });
}

export function notice(step: Emitter, topic: NoticeTopic, said: Said, cause?: string): void {
  const text = typeof said === "string" ? short(said) : { ...said, text: short(said.text) };
  step.emit({ kind: "notice", topic, text, cause: cause && short(cause) });
}

/** An input that is too large is kept as the two ends of its JSON. */
function shortInput(input: unknown): unknown {
  const json = JSON.stringify(input ?? null);
  return json.length > limits.toolTextCharacters ? short(json) : input;
}

function shortAction(action: Action) {
  const { kind } = action;
  switch (kind) {
    case "command":
      return { kind, data: { command: short(action.command), output: action.output && short(action.output) } };
    case "edit":
      return { kind, data: { paths: action.paths, patch: action.patch && abridgeDetail(action.patch) } };
    case "tool":
      return { kind, data: { name: short(action.name), input: shortInput(action.input) } };
    case "subagent":
      return { kind, data: { job: short(action.job) } };
    default:
      return unhandled(action);
  }
}

/** Begins an action, or says more about it. `description` is appended to its text. */
export function show(step: Emitter, itemKey: ItemKey, action: Action, description: string): void {
  step.emit({ kind: "item", item: { ...itemKey, text: short(description), ...shortAction(action) } });
}

export function finish(step: Emitter, key: string, { output, patch, ...result }: ToolResult): void {
  step.emit({ kind: "result", key, ...result, output: output && short(output), patch: patch && abridgeDetail(patch) });
}

/** A plan is never abridged, as it is the document that the user approves. */
export function showPlan(step: Emitter, itemKey: ItemKey, plan: string): void {
  step.emit({ kind: "item", item: { ...itemKey, kind: "plan", text: plan, data: { plan } } });
}

export type TodoEntry = { content: string; status: Todo["status"] };

/** Replaces the to-do list, whose entries are numbered from 1. */
export function showTodos(step: Emitter, todos: TodoEntry[]): void {
  const changes = todos.map(({ content, status }, index) => ({ id: String(index + 1), text: content, status }));
  step.emit({ kind: "todos", changes, isWholeList: true });
}

type Command = { name: string; description?: string; argumentHint?: string };

export function listCommands(step: Emitter, listed: Command[] = []): void {
  const commands = listed.map(({ name, description = "", argumentHint = null }) => ({
    name,
    description,
    argumentHint,
    invocation: `/${name}`,
  }));
  step.emit({ kind: "commands", commands });
  step.emit({ kind: "goalAvailable", available: listed.some(({ name }) => name === "goal") });
}
