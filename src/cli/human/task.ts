// A task, as a person reads it.
import { homedir } from "node:os";
import type { ConversationItem, Detail, Snapshot, Summary, TurnRequest } from "../../contract/views.ts";
import { isInside } from "../../helpers/paths.ts";
import { literal } from "../../helpers/text.ts";
import { type Cell, fields, oneLine, paint, plain, shorten, table, terminalWidth } from "./text.ts";

type State = Exclude<Cell, string>;

const stops: Record<NonNullable<Summary["stopReason"]>, State> = {
  turn_ended: { text: "turn ended", colour: "green" },
  approval: { text: "needs approval", colour: "yellow" },
  question: { text: "has a question", colour: "yellow" },
  usage_limit: { text: "usage limit", colour: "yellow" },
  terminal_prompt: { text: "at a prompt", colour: "yellow" },
  runtime_error: { text: "error", colour: "red" },
  unknown: { text: "idle", colour: "dim" },
};

function stateOf(task: Summary & Partial<Snapshot>): State {
  if (task.startFailed) return { text: "start failed", colour: "red" };
  if (task.needsResume && task.status !== "error") return { text: "needs resume", colour: "yellow" };
  if (task.stopReason) return stops[task.stopReason];
  return task.status === "running" ? { text: "running", colour: "cyan" } : { text: "completed", colour: "dim" };
}

const shortPath = (path: string): string => (isInside(path, homedir()) ? `~${path.slice(homedir().length)}` : path);

function ageOf(time: string): string {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 60) return minutes < 1 ? "now" : `${minutes} min`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h` : `${Math.floor(minutes / 1440)} days`;
}

export function taskTable(tasks: (Summary & Partial<Snapshot>)[]): string {
  if (tasks.length === 0)
    return "No tasks. `cockpit task run --help` shows how to start one, and --all lists completed ones.";
  return table(
    ["ID", "STATE", "AGENT", "NAME", "FOLDER", "UPDATED"],
    tasks.map((task) => [
      task.id,
      stateOf(task),
      task.agentType,
      `${task.isPinned ? "* " : ""}${task.parentMasterId ? "↳ " : ""}${task.name}`,
      shortPath(task.directory),
      ageOf(task.updatedAt),
    ]),
  );
}

export function headline(task: Snapshot): string {
  const { text, colour } = stateOf(task);
  return `${paint("bold", task.id)}  ${paint(colour, text)}  ${oneLine(task.name)}`;
}

export function nextCommand(task: Snapshot): string {
  const command = (verb: string, flags = ""): string => `cockpit task ${verb} ${task.id}${flags}`;
  if (task.startFailed) return command("retry-start");
  if (task.needsResume) return command("resume");
  if (task.status === "completed") return command("get");
  if (task.status === "running") return command("wait");
  if (task.stopReason === "approval") return `${command("approve")}  or  ${command("deny")}`;
  if (task.stopReason === "question") return command("answer", ' --text "…"');
  return `${command("send", ' --text "…" --wait')}  or  ${command("complete")}`;
}

export function describeRequest({ kind, requestId, detail, questions = [] }: TurnRequest): string {
  const heading = `${paint("yellow", kind === "approval" ? "Approval needed" : "Question")} ${paint("dim", oneLine(requestId))}`;
  const asked = questions.map(({ id, question, options }) =>
    [
      `${plain(question)} ${paint("dim", `(${oneLine(id)})`)}`,
      ...options.map(
        ({ label, description }, index) => `  ${index + 1}. ${oneLine(label)}  ${paint("dim", oneLine(description))}`,
      ),
    ].join("\n"),
  );
  return [heading, ...(kind === "approval" ? [literal(detail)] : asked)].join("\n");
}

/** A tool call shows as its first line; `--json` has the rest. */
export const describeItem = (item: ConversationItem): string =>
  item.rewound ? `${paint("yellow", "[rewound]")} ${describeText(item)}` : describeText(item);

function describeText({ role, text }: ConversationItem): string {
  if (role === "assistant") return plain(text);
  if (role === "user") return paint("bold", plain(text).replace(/^/gm, "> "));
  return paint(
    "dim",
    shorten(`${role === "tool" ? "•" : "–"} ${oneLine(text.trim().split("\n", 1)[0] ?? "")}`, terminalWidth()),
  );
}

export function taskDetail(task: Detail): string {
  const { usage } = task;
  const facts = fields({
    agent: [task.agentType, task.model, task.effort, task.approvalMode].filter(Boolean).join(", "),
    folder: shortPath(task.directory),
    branch: task.worktree?.branch,
    project: task.projectId,
    parent: task.parentMasterId,
    media: task.media.map(({ name }) => name).join(", "),
    queue: task.queue.length > 0 ? `${task.queue.length} waiting` : null,
    usage:
      usage &&
      `${usage.inputTokens} tokens in, ${usage.outputTokens} out${usage.costUsd ? `, $${usage.costUsd.toFixed(2)}` : ""}`,
    "limit resets": task.usageLimitResetAt,
  });
  return [
    `${headline(task)}\n${facts}`,
    task.truncated ? paint("dim", "(earlier lines left out; see --max-lines)") : "",
    task.conversation.map(describeItem).join("\n"),
    plain(task.terminalOutput),
    paint("red", plain(task.errorMessage ?? "")),
    ...task.turnRequests.map(describeRequest),
  ]
    .filter(Boolean)
    .join("\n\n");
}
