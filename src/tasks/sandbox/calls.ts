// What a sandboxed task may ask of Cockpit. An operation or a field that is not listed here is refused.
import { flagOf } from "../../contract/manifest.ts";
import type { Task } from "../../core/task/task.ts";
import { writableFoldersOf } from "../../core/workspace/sandbox.ts";
import { canonical } from "../../git/folders.ts";
import { isInside } from "../../helpers/paths.ts";
import type { Context } from "../context.ts";
import { findTask } from "../find.ts";
import { withAttachments } from "./attachments.ts";
import { boundsOf } from "./plan.ts";
import { sandboxDenied } from "./refusals.ts";

type Input = Record<string, unknown>;

/** These act on the caller alone, or tell nothing about any task. */
const ABOUT_ITSELF = ["ask", "fleet.output", "task.current", "task.lookup", "agents.list", "agents.models"];
/** These may name the caller, or a task that it made. */
const READING = ["get", "logs", "wait", "turns", "diff", "status", "events"].map((verb) => `task.${verb}`);
/** These may name only a task that the caller made. */
const DIRECTING = ["send", "answer", "approve", "deny", "revise", "cancel", "commit", "complete"].map(
  (verb) => `task.${verb}`,
);

const CREATE_FIELDS = [
  ...["instruction", "command", "name", "media", "plan", "createKey", "outputSchema", "notifyParent"],
  ...["agentType", "model", "effort", "serviceTier", "account", "approvalMode", "systemPrompt", "uiMode"],
  ...["directory", "worktree", "base", "branch", "parentTaskId", "forkFrom", "atTurn"],
  ...["verify", "noVerify", "verifyAttempts", "sandbox", "allowHost", "maxCost", "maxTokens", "maxMinutes"],
];

export const isMadeBy = (caller: Task, task: Task | undefined): boolean =>
  task?.workspace.sandbox?.makerIds.includes(caller.id) === true;

/** Returns the whole id. The refusal is the same whether or not there is such a task. */
function reachable(context: Context, caller: Task, reference: unknown, includesItself: boolean): string {
  try {
    const task = findTask(context, String(reference));
    if (isMadeBy(caller, task) || (includesItself && task.id === caller.id)) return task.id;
  } catch {
    // The error could name other tasks.
  }
  throw sandboxDenied(`do that to ${reference}, which is not a task that it made`, "See `cockpit task list`.");
}

function permitCreation(context: Context, caller: Task, input: Input): Input {
  const stranger = Object.keys(input).find((field) => input[field] && !CREATE_FIELDS.includes(field));
  if (stranger) throw sandboxDenied(`use --${flagOf(stranger)}`, "Leave it out.");
  const { directory, parentTaskId, forkFrom } = input;
  const folder = typeof directory === "string" ? canonical(directory) : undefined;
  if (
    folder &&
    (directory === "master" || !writableFoldersOf(caller.workspace).some(({ path }) => isInside(folder, path)))
  )
    throw sandboxDenied(`give a task ${directory}, as it may not write there itself`, "Give a folder of its own.");
  return {
    ...input,
    directory: folder,
    parentTaskId: parentTaskId && reachable(context, caller, parentTaskId, true),
    forkFrom: forkFrom && reachable(context, caller, forkFrom, true),
    within: caller.workspace.sandbox && boundsOf(caller, caller.workspace.sandbox),
  };
}

function permit(context: Context, caller: Task, name: string, input: Input): Input {
  if (ABOUT_ITSELF.includes(name)) return input;
  if (name === "task.create") return permitCreation(context, caller, input);
  if (name === "task.list") {
    const parent = reachable(context, caller, input.parent ?? caller.id, true);
    return { ...input, parent, recursive: input.recursive || !input.parent };
  }
  if (![...READING, ...DIRECTING].includes(name)) throw sandboxDenied(`use \`cockpit ${name.replaceAll(".", " ")}\``);
  const resolve = (reference: unknown): string => reachable(context, caller, reference, READING.includes(name));
  const { taskId, recursive } = input;
  // Without an id, it waits for its own children.
  if (name === "task.wait" && taskId === undefined) return input;
  if (taskId === undefined) throw sandboxDenied("do that for all tasks", "Give an id.");
  if (Array.isArray(taskId)) return { ...input, taskId: taskId.map(resolve) };
  const id = resolve(taskId);
  if (recursive) for (const below of context.records.tasks.descendantIds(id)) resolve(below);
  return { ...input, taskId: id };
}

/** `perform` gets the input with each task and path pinned to the one that was checked. */
export async function callFromSandbox(
  context: Context,
  caller: Task | undefined,
  name: string,
  input: object,
  perform: (permitted: object) => unknown,
): Promise<unknown> {
  if (!caller?.workspace.sandbox || caller.phase.kind === "completed")
    throw sandboxDenied("call Cockpit from a teardown or a Fleet's own commands", "Leave that call out.");
  const permitted = permit(context, caller, name, input as Input);
  const originals = permitted.media as string[] | undefined;
  const data = await (originals?.length
    ? withAttachments(context, caller, originals, (media) => perform({ ...permitted, media }))
    : perform(permitted));
  if (name !== "task.list") return data;
  // A person may have given it a child that has more rights.
  return (data as { id: string }[]).filter(
    ({ id }) => id === caller.id || isMadeBy(caller, context.records.tasks.get(id)),
  );
}
