// How a conversation item begins, and what later news does to it.
import { statusOf } from "../../contract/conversation.ts";
import type { ItemData, ItemKind, ItemStatus, Todo, TypedData } from "../../contract/items.ts";
import { limits } from "../../contract/limits.ts";
import type { Role } from "../../contract/views.ts";

type DataChange = { [Kind in ItemKind]: { kind: Kind; data?: Partial<ItemData[Kind]> } }[ItemKind];

/** Begins the item with this key in the present turn, or adds to it. */
export type ItemChange = DataChange & {
  key: string;
  /** Appended to what the item has. */
  text?: string;
  /** A message is the agent's, unless this says otherwise. */
  role?: "user";
  parentKey?: string;
  replacesKey?: string;
};

/** Where an item's text is stored: in its pieces between these two, less the first `skipped` characters. */
export interface TextSpan {
  turn: number;
  key: string;
  firstId: number;
  lastId: number;
  skipped?: number;
}

/** What became of a command, an edit, another tool or a sub-agent. It may come in a later turn. */
export interface ToolResult {
  status: ItemStatus;
  output?: string;
  exitCode?: number;
  durationMs?: number;
  patch?: string;
}

const blankData: ItemData = {
  message: { attachments: [], received: null },
  command: { command: "", output: "", status: "running", exitCode: null, durationMs: null },
  edit: { paths: [], patch: "", status: "running", error: null },
  tool: { name: null, input: null, result: null, error: null, status: "running" },
  request: {
    requestId: "",
    kind: "approval",
    requestType: "",
    detail: "",
    outcome: "pending",
    decidedBy: null,
    scope: null,
    answers: null,
    feedback: null,
  },
  plan: { plan: "" },
  todos: { steps: [] },
  subagent: { job: "", status: "running", answer: null },
  reasoning: {},
  notice: { topic: "other", cause: null },
};

const roles: Record<ItemKind, Role> = {
  message: "assistant",
  command: "tool",
  edit: "tool",
  tool: "tool",
  request: "system",
  plan: "assistant",
  todos: "tool",
  subagent: "tool",
  reasoning: "assistant",
  notice: "system",
};

export const roleOf = ({ kind, role }: ItemChange): Role => role ?? roles[kind];

/** An item may change its kind, as when an agent only later says that a tool is a command. */
export function withChange(before: TypedData | undefined, { kind, data = {} }: DataChange): TypedData {
  const given = Object.entries(data).filter(([, value]) => value !== undefined);
  const earlier = before?.kind === kind ? before.data : blankData[kind];
  return { kind, data: { ...earlier, ...Object.fromEntries(given) } } as TypedData;
}

/**
 * Agents report an action that was denied or cancelled as failed, so the first ending stands. Only a command that
 * outlived the cancel of its turn can still succeed.
 */
function nextStatus(before: ItemStatus | null, reported: ItemStatus): ItemStatus {
  const isOpen = before === null || before === "running" || (before === "cancelled" && reported === "done");
  return isOpen ? reported : before;
}

export function withResult(item: TypedData, { output, exitCode, durationMs, patch, ...result }: ToolResult): TypedData {
  const status = nextStatus(statusOf(item), result.status);
  const [success, error] = status === "done" || status === "running" ? [output] : [undefined, output];
  switch (item.kind) {
    case "command":
      return withChange(item, { kind: "command", data: { status, output, exitCode, durationMs } });
    case "edit":
      return withChange(item, { kind: "edit", data: { status, patch, error } });
    case "tool":
      return withChange(item, { kind: "tool", data: { status, result: success, error } });
    case "subagent":
      return withChange(item, { kind: "subagent", data: { status, answer: output } });
    default:
      return item;
  }
}

/** While a command runs, the end of its output is kept. */
export function withOutput(item: TypedData, more: string): TypedData {
  if (item.kind !== "command") return item;
  return { ...item, data: { ...item.data, output: (item.data.output + more).slice(-limits.toolTextCharacters) } };
}

export type TodoChange = Pick<Todo, "id"> & { text?: string; status?: Todo["status"] | "deleted" };

/** A change to an unknown step adds it, if it says what the step is. */
export function withTodoChanges(steps: Todo[], changes: TodoChange[]): Todo[] {
  const byId = new Map(steps.map((step) => [step.id, step]));
  for (const { id, text = byId.get(id)?.text, status = byId.get(id)?.status ?? "pending" } of changes) {
    if (status === "deleted") byId.delete(id);
    else if (text !== undefined) byId.set(id, { id, text, status });
  }
  return [...byId.values()];
}
