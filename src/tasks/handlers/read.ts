import { CockpitError, invalidArgument } from "../../contract/errors.ts";
import type { Call, Handlers, Sendable } from "../../contract/handler.ts";
import { callingTask } from "../../contract/handler.ts";
import type { CheckedInput, Output } from "../../contract/operations/index.ts";
import type { Detail } from "../../contract/operations/reading.ts";
import { snapshotOf, summaryOf } from "../../core/task/snapshot.ts";
import type { Task } from "../../core/task/task.ts";
import { canonical } from "../../git/folders.ts";
import { pacer } from "../../helpers/pace.ts";
import { lastLines } from "../../helpers/text.ts";
import type { PieceRef } from "../../store/conversation.ts";
import { idOf } from "../../store/items.ts";
import { excerptOf } from "../../store/messages.ts";
import { todosOf } from "../commit/conversation-writer.ts";
import { findTask } from "../find.ts";
import { refreshVerification } from "../present-work.ts";
import type { Services } from "../services.ts";
import { answerFor, markReceived, queueOf } from "./common.ts";
import { nextEvents } from "./events.ts";
import { terminalOutputOf } from "./terminal.ts";

const countLines = (text: string): number => text.split("\n").length;

type Excerpt = Pick<Sendable<Detail>, "conversation" | "truncated">;

/** The last lines of the last turns. It stops reading once it has enough. */
async function conversationEnd(
  { records }: Services,
  task: Task,
  { turns, maxLines, allItems }: CheckedInput<"task.get">,
): Promise<Excerpt> {
  const pieces: PieceRef[] = [];
  const pace = pacer();
  const seenItems = new Set<string>();
  let room = maxLines;
  for (const { piece, text } of records.conversation.newestFirst(task.id, task.turnCount - turns + 1, { allItems })) {
    const item = idOf(piece.item);
    // A piece's last line continues in the next piece of the same item, and must be counted once.
    if (seenItems.has(item)) room += 1;
    seenItems.add(item);
    if (room > 0) pieces.push({ ...piece, skipped: text.length - lastLines(text, room).length });
    room -= countLines(text);
    if (room < 0) break;
    await pace();
  }
  return { conversation: records.conversation.itemsOf(task, pieces.reverse()), truncated: room < 0 };
}

async function detailOf(services: Services, input: CheckedInput<"task.get">, call: Call): Promise<Sendable<Detail>> {
  const { taskId, maxLines } = input;
  const { messages, reports } = services.records;
  const earlier = findTask(services, taskId);
  const [terminalOutput] = await Promise.all([
    terminalOutputOf(services, earlier),
    refreshVerification(services, earlier),
  ]);
  const task = findTask(services, taskId);
  const report = reports.get(task.id, task.reports.latestSeq);
  // Other work may come between the steps of reading the conversation, so all else is read first.
  const standing = {
    ...snapshotOf(task),
    instruction: task.instruction.id
      ? messages.text(task.instruction.id)
      : (services.records.tasks.inputs(task.id).command ?? ""),
    latestReport: report && reports.whole(report),
    todos: todosOf(services.records.conversation, task),
    terminalOutput: lastLines(terminalOutput, maxLines),
    queue: queueOf(services, task),

    media: messages.mediaOfTask(task.id),
    usage: task.usage,
  };
  const { conversation, truncated } = await conversationEnd(services, task, input);
  markReceived(services, call, report);
  return {
    ...standing,
    conversation,
    truncated: truncated || (terminalOutput !== "" && countLines(terminalOutput) > maxLines),
  };
}

function list(services: Services, input: CheckedInput<"task.list">): Output<"task.list"> {
  const { tasks, messages } = services.records;
  if (input.recursive && !input.parent) throw invalidArgument("--recursive needs --parent. Add --parent ID.");
  if (input.worktrees && !input.directory) throw invalidArgument("--worktrees needs --directory. Add --directory .");
  const parentId = input.parent && findTask(services, input.parent).id;
  const filter = {
    statuses: input.status && [input.status],
    ids: parentId
      ? [parentId, ...(input.recursive ? tasks.descendantIds(parentId) : tasks.childIds(parentId))]
      : undefined,
    [input.worktrees ? "underOrMadeFrom" : "under"]: input.directory && canonical(input.directory),
    nameHolds: input.name,
    projectId: input.project && services.projects.find(input.project).id,
    limit: input.limit,
  };
  const found = input.all || input.status ? tasks.list(filter) : tasks.listOpen(filter);
  if (input.summary || parentId) return found.map(summaryOf);
  return found.map((task) => ({
    ...snapshotOf(task),
    instruction: task.instruction.id
      ? messages.excerpt(task.instruction.id)
      : excerptOf(tasks.inputs(task.id).command ?? ""),
  }));
}

export const readHandlers = (
  services: Services,
): Handlers<"task.list" | "task.get" | "task.current" | "task.events"> => ({
  "task.list": (input) => list(services, input),
  "task.events": (input, call) => nextEvents(services, input, call),
  "task.get": (input, call) => detailOf(services, input, call),
  "task.current"(_input, call) {
    const caller = callingTask(call);
    if (caller) return answerFor(findTask(services, caller));
    throw new CockpitError("task_not_found", "This command was not run from inside a task. See `cockpit task list`.");
  },
});
