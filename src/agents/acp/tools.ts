// An ACP agent's tool calls, put together from their updates.
import { type Action, abridgeDetail, finish, show } from "../actions.ts";
import { isRecord, toText } from "../frame-checks.ts";
import { describeEdit, hunksOf, patchOf } from "../patches.ts";
import { askedQuestions } from "../questions.ts";
import type { ContentBlock, ToolCall } from "./frames.ts";
import type { AcpStep, ToolFacts } from "./state.ts";

export const textOf = (block: ContentBlock): string => (block.type === "text" ? (block.text ?? "") : "");

export const keyOfCall = (toolCallId: string): string => `tool-${toolCallId}`;

export const outputOf = ({ content = [] }: ToolCall): string =>
  content.flatMap((part) => (part.type === "content" ? textOf(part.content) : [])).join("\n");

const editsOf = ({ content = [] }: ToolCall): { path: string; patch: string; description: string }[] =>
  content
    .filter((part) => part.type === "diff")
    .map(({ path, oldText = "", newText }) => {
      const hunks = hunksOf(oldText, newText);
      return { path, patch: patchOf(path, hunks), description: describeEdit(path, hunks) };
    });

function commandOf({ command }: Record<string, unknown>): string | null {
  if (Array.isArray(command)) return command.map(toText).join(" ");
  return typeof command === "string" ? command : null;
}

const knownFacts = ({ state: { tools } }: AcpStep, id: string): ToolFacts | undefined =>
  Object.hasOwn(tools, id) ? tools[id] : undefined;

/** An update carries only the fields that changed. */
function factsOf(update: ToolCall, known: ToolFacts | undefined, edits: ReturnType<typeof editsOf>): ToolFacts {
  const input = isRecord(update.rawInput) ? update.rawInput : {};
  const named = [input.file_path, input.filepath].filter((path) => typeof path === "string");
  const paths = [...[...edits, ...(update.locations ?? [])].map(({ path }) => path), ...named];
  const title = update.title ?? known?.title ?? "Tool call";
  const command = commandOf(input) ?? known?.command ?? null;
  const rawInput = Object.keys(update.rawInput ?? {}).length > 0 ? `${title} ${JSON.stringify(update.rawInput)}` : "";
  const changes = edits.map(({ description }) => description).join("\n");
  return {
    title,
    kind: update.kind ?? known?.kind ?? "other",
    command,
    paths: paths.length > 0 ? [...new Set(paths)] : (known?.paths ?? []),
    detail: abridgeDetail(command ?? (changes || rawInput || known?.detail || title)),
    questions: askedQuestions.safeParse(input.questions).data ?? known?.questions ?? null,
  };
}

function actionOf({ kind, title, command, paths }: ToolFacts, update: ToolCall, patch: string | undefined): Action {
  const isStreaming = (update.status ?? "in_progress") === "in_progress";
  if (kind === "execute") {
    return { kind: "command", command: command ?? title, output: (isStreaming && outputOf(update)) || undefined };
  }
  return patch || kind === "edit"
    ? { kind: "edit", paths, patch }
    : { kind: "tool", name: title, input: update.rawInput };
}

/** Shows what is new about a call, and returns all that is known of it. */
export function followCall(step: AcpStep, update: ToolCall): ToolFacts {
  const { toolCallId: id } = update;
  const known = knownFacts(step, id);
  const edits = editsOf(update);
  const facts = factsOf(update, known, edits);
  const action = actionOf(facts, update, edits.map(({ patch }) => patch).join("") || undefined);
  const hasEnded = update.status === "completed" || update.status === "failed";
  const isNews = facts.detail !== known?.detail && !(hasEnded && known?.shownAs === "tool");
  // An edit stays one when a later update leaves its diff out.
  const shownAs = known?.shownAs === "edit" && action.kind === "tool" ? "edit" : action.kind;
  if (!known) step.state.isInMessage = false;
  if (shownAs === action.kind)
    show(step, { key: keyOfCall(id) }, action, isNews ? `${known ? "\n" : ""}${facts.detail}` : "");
  step.state.tools[id] = { ...facts, shownAs };
  return facts;
}

export function callUpdated(step: AcpStep, update: ToolCall, isNew: boolean): void {
  const { toolCallId: id, status, rawOutput } = update;
  // Some agents repeat the end of a call.
  if (!isNew && !knownFacts(step, id) && update.title === undefined) return;
  const { kind } = followCall(step, isNew ? { status: "pending", ...update } : update);
  if (status !== "completed" && status !== "failed") return;
  const exitCode = rawOutput?.exitCode;
  const hasFailed = status === "failed" || Boolean(exitCode);
  // Some agents report a command that they killed as completed.
  const wasKilled = step.state.cancelling && kind === "execute" && exitCode !== 0;
  const ending = wasKilled ? "cancelled" : hasFailed ? "failed" : "done";
  finish(step, keyOfCall(id), { status: ending, output: outputOf(update), exitCode });
  delete step.state.tools[id];
}

/** No call outlives its prompt. */
export function endCalls(step: AcpStep): void {
  for (const id of Object.keys(step.state.tools)) finish(step, keyOfCall(id), { status: "cancelled" });
  step.state.tools = {};
}
