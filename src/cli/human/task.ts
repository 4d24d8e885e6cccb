// A task, as a person reads it.
import { homedir } from "node:os";
import type { Detail } from "../../contract/operations/reading.ts";
import type { Snapshot, Summary, TurnRequest } from "../../contract/views.ts";
import { isInside } from "../../helpers/paths.ts";
import { literal } from "../../helpers/text.ts";
import { describeItems } from "./items.ts";
import { type Cell, fields, oneLine, paint, plain, table } from "./text.ts";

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
  if (task.landing?.status === "running") return { text: "landing", colour: "cyan" };
  if (task.activity?.kind === "verifying") return { text: "verifying", colour: "cyan" };
  if (task.stopReason === "turn_ended" && task.verification?.status === "failed")
    return { text: "verify failed", colour: "red" };
  if (task.stopReason) return stops[task.stopReason];
  return task.status === "running" ? { text: "running", colour: "cyan" } : { text: "completed", colour: "dim" };
}

export const shortPath = (path: string): string =>
  isInside(path, homedir()) ? `~${path.slice(homedir().length)}` : path;

export function ageOf(time: string): string {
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
  if (task.stopReason === "approval")
    return [command("approve"), command("deny"), command("revise", ' --text "…"')].join("  or  ");
  if (task.stopReason === "question") return command("answer", ' --text "…"');
  const canLand = task.worktree && task.verification?.status !== "failed";
  return `${command("send", ' --text "…" --wait')}  or  ${canLand ? command("land", " --complete") : command("complete")}`;
}

export function describeRequest({ kind, requestId, detail, isPlan, questions = [] }: TurnRequest): string {
  const name = isPlan ? "Plan to approve" : kind === "approval" ? "Approval needed" : "Question";
  const heading = `${paint("yellow", name)} ${paint("dim", oneLine(requestId))}`;
  const asked = questions.map(({ id, question, options }) =>
    [
      `${plain(question)} ${paint("dim", `(${oneLine(id)})`)}`,
      ...options.map(
        ({ label, description }, index) => `  ${index + 1}. ${oneLine(label)}  ${paint("dim", oneLine(description))}`,
      ),
    ].join("\n"),
  );
  return [heading, ...(kind === "approval" ? [isPlan ? plain(detail) : literal(detail)] : asked)].join("\n");
}

export const withNextStep = (task: Snapshot): string =>
  [headline(task), ...task.turnRequests.map(describeRequest), paint("dim", `Next: ${nextCommand(task)}`)].join("\n");

function describeContext({ usedTokens, maxTokens }: Snapshot["context"]): string | null {
  if (usedTokens === null) return null;
  return maxTokens ? `${usedTokens} of ${maxTokens} tokens` : `${usedTokens} tokens`;
}

export function taskDetail(task: Detail): string {
  const { usage, activity, pendingApprovalMode: nextMode } = task;
  const facts = fields({
    agent: [task.agentType, task.model, task.effort, task.isPlanning ? "planning" : task.approvalMode]
      .filter(Boolean)
      .join(", "),
    "from the next turn": [task.plannedAgentType, nextMode].filter(Boolean).join(", "),
    now:
      activity &&
      `${[activity.kind, oneLine(activity.detail ?? "")].join(" ").trim()}, since ${activity.since.slice(11, 19)} UTC`,
    context: describeContext(task.context),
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
    describeItems(task.conversation),
    plain(task.terminalOutput),
    paint("red", plain(task.errorMessage ?? "")),
    ...task.turnRequests.map(describeRequest),
  ]
    .filter(Boolean)
    .join("\n\n");
}
