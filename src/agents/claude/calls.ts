// Claude Code's tool calls and their results, as conversation items.

import { compileSchema, type JsonSchema } from "../../contract/json-schema.ts";
import { type Action, type Emitter, finish, show, showTodos } from "../actions.ts";
import { toggled } from "../adapter.ts";
import { describeEdit, hunksOf, patchOf } from "../patches.ts";
import { type Block, toolInput, toolOutput, type UserFrame } from "./frames.ts";
import type { ClaudeState, ClaudeStep } from "./state.ts";

export type CallStep = Emitter & { state: Pick<ClaudeState, "hiddenCalls" | "subagentCalls"> };
type Call = Extract<Block, { type: "tool_use" }>;
type CallResult = Extract<Block, { type: "tool_result" }>;

export const QUESTION_TOOL = "AskUserQuestion";
export const PLAN_TOOL = "ExitPlanMode";
const TODO_TOOLS = ["TaskCreate", "TaskUpdate", "TodoWrite"];

export function actionOf(name: string, rawInput: Record<string, unknown>): { action: Action; description: string } {
  const { command, file_path: path, old_string: before = "", ...input } = toolInput.parse(rawInput);
  const after = input.new_string ?? input.content;
  if (name === "Bash" && command !== undefined) return { action: { kind: "command", command }, description: command };
  if (["Edit", "Write"].includes(name) && path && after !== undefined) {
    const hunks = hunksOf(before, after);
    const action: Action = { kind: "edit", paths: [path], patch: patchOf(path, hunks) };
    return { action, description: `${name} ${describeEdit(path, hunks)}` };
  }
  const description = `${name} ${name === "Read" && path ? path : JSON.stringify(rawInput)}`;
  if (!["Agent", "Task"].includes(name)) return { action: { kind: "tool", name, input: rawInput }, description };
  const job = [input.description, input.prompt].filter(Boolean).join("\n");
  return { action: { kind: "subagent", job }, description };
}

/** A new to-do is added when the call's result comes, as only that has its id. */
function changeTodos(step: CallStep, { input }: Call): void {
  const { todos, taskId: id, subject: text, status } = toolInput.parse(input);
  if (todos) showTodos(step, todos);
  else if (id) step.emit({ kind: "todos", changes: [{ id, text, status }], isWholeList: false });
}

export function beginCall(step: CallStep, call: Call, parentKey?: string): void {
  const { state } = step;
  const { id, name, input } = call;
  const isTodo = TODO_TOOLS.includes(name) && parentKey === undefined;
  if (isTodo) changeTodos(step, call);
  if (isTodo || name === QUESTION_TOOL || name === PLAN_TOOL) {
    state.hiddenCalls.push(id);
    return;
  }
  const { action, description } = actionOf(name, input);
  if (action.kind === "subagent") state.subagentCalls.push(id);
  show(step, { key: id, parentKey }, action, description);
}

export const textOf = (content: string | { text: string }[] = ""): string =>
  typeof content === "string" ? content : content.map(({ text }) => text).join("");

/** Claude names an exit code only in its words, and only when it counts as a failure. */
function exitCodeIn(text: string, pattern: RegExp): number | undefined {
  const digits = pattern.exec(text)?.[1];
  return digits === undefined ? undefined : Number(digits);
}

function endCall(step: CallStep, { tool_use_id: id, is_error: isError, content }: CallResult, details: unknown): void {
  const { state } = step;
  const { task, filePath, structuredPatch: hunks, ...more } = toolOutput.parse(details);
  const output = textOf(content);
  if (state.hiddenCalls.includes(id)) {
    state.hiddenCalls = toggled(state.hiddenCalls, id, false);
    if (task) step.emit({ kind: "todos", changes: [{ id: task.id, text: task.subject }], isWholeList: false });
  } else if (isError) {
    finish(step, id, { status: "failed", output, exitCode: exitCodeIn(output, /^Exit code (\d{1,9})/) });
  } else if (state.subagentCalls.includes(id)) {
    if (more.status !== "async_launched") finish(step, id, { status: "done", output: textOf(more.content ?? output) });
  } else {
    const patch = filePath && hunks?.length ? patchOf(filePath, hunks) : undefined;
    finish(step, id, { status: more.backgroundTaskId ? "running" : "done", output, patch });
  }
}

export function receiveResults(step: CallStep, { message: { content }, tool_use_result: details }: UserFrame): void {
  for (const block of typeof content === "string" ? [] : content) {
    if (block.type === "tool_result") endCall(step, block, details);
  }
}

interface EndedWork {
  status?: string;
  summary?: string;
  duration_ms?: number;
}

/** The end of a command or a sub-agent that went on after its call had returned. */
export function endBackgroundCall(step: CallStep, id: string, work: EndedWork): void {
  const { state } = step;
  const { summary = "", duration_ms: durationMs } = work;
  const status = work.status === "completed" ? "done" : work.status === "stopped" ? "cancelled" : "failed";
  if (state.subagentCalls.includes(id)) finish(step, id, { status, output: summary });
  else finish(step, id, { status, durationMs, exitCode: exitCodeIn(summary, /exit code (\d{1,9})\)?$/) });
}

/** Structured output is a tool that takes the value, whose schema is fixed when the process starts. */
export const OUTPUT_TOOL = "StructuredOutput";

/** Claude would try five times by itself. Cockpit asks again, and only once, as it does with every agent. */
export const OUTPUT_VARIABLES = { MAX_STRUCTURED_OUTPUT_RETRIES: "1" };

/** Claude reads every schema as draft 7, and silently offers no tool for one that is not. */
function isDraft7(schema: JsonSchema): boolean {
  try {
    compileSchema(schema);
    return true;
  } catch {
    return false;
  }
}

/** Undefined for a schema that cannot be a tool's input, and must be asked for in words. */
export function toolSchemaOf(schema: string | undefined): JsonSchema | undefined {
  const { $schema: _dialect, ...whole } = JSON.parse(schema ?? "{}");
  const isOneObject = whole.type === "object" && !(whole.anyOf || whole.oneOf || whole.allOf);
  return isOneObject && isDraft7(whole) ? whole : undefined;
}

/** A turn with structured output ends at that tool's result. A fork from before it would see the call as failed. */
export function anchorAtOutput({ state }: ClaudeStep, { uuid, message: { content } }: UserFrame): void {
  const blocks = typeof content === "string" ? [] : content;
  if (blocks.some((block) => block.type === "tool_result" && block.tool_use_id === state.answerKey))
    state.anchor = uuid;
}
