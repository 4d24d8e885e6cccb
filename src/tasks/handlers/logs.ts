import { invalidArgument } from "../../contract/errors.ts";
import type { CheckedInput, Handlers, Output, Sendable } from "../../contract/handler.ts";
import { DEFAULT_TIMEOUT_SECONDS } from "../../contract/limits.ts";
import { stateOf } from "../../core/task/snapshot.ts";
import { isBusy, type Task } from "../../core/task/task.ts";
import { pacer } from "../../helpers/concurrency.ts";
import { idOf, type PieceRef } from "../../store/conversation.ts";
import { findTask } from "../context.ts";
import { loggedFrames } from "../runs/frame-log.ts";
import type { Services } from "../services.ts";
import { waitForTask } from "./common.ts";
import { terminalOutputOf } from "./terminal.ts";

type Wanted = Omit<CheckedInput<"task.logs">, "taskId" | "timeout">;
type Logs = Sendable<Output<"task.logs">>;
type Page = Pick<Logs, "conversation" | "earlier" | "cleared">;

/** Some agents list their commands a moment after they are ready, and some never do. */
const COMMAND_LIST_SECONDS = 2;

const pieceIdIn = (cursor: string | undefined): number => Number.parseInt(cursor ?? "", 10) || 0;

async function lastItems({ records }: Services, task: Task, count: number, input: Wanted): Promise<Page> {
  const { conversation } = records;
  const pieces: PieceRef[] = [];
  const pace = pacer();
  const items = new Set<string>();
  let earlier: string | undefined;
  for (const { piece } of conversation.newestFirst(task.id, 0, input, pieceIdIn(input.before) || undefined)) {
    if (items.add(idOf(piece.item)).size > count) {
      earlier = String(piece.id + 1);
      break;
    }
    pieces.push(piece);
    await pace();
  }
  return { conversation: conversation.itemsOf(task, pieces.reverse()), earlier };
}

function pageOf(services: Services, task: Task, input: Wanted): Page | Promise<Page> {
  if (input.last) return lastItems(services, task, input.last, input);
  const { conversation } = services.records;
  const seen = pieceIdIn(input.after);
  const cleared = (seen > 0 && !conversation.hasPiece(seen)) || undefined;
  // A reader who follows gets each replacement in turn, as it may hold an item that the next one names.
  const pieces = conversation.after(task.id, seen, { allItems: input.allItems, replaced: seen > 0 });
  return { conversation: conversation.itemsOf(task, pieces), cleared };
}

export function logsCursorOf({ supervisor, records }: Services, task: Task): string {
  const drawn = supervisor.followerOf(task)?.terminalOffset ?? 0;
  return [records.conversation.lastPieceId(task.id), task.reports.latestSeq, task.runs.count, drawn].join(".");
}

export const logsOf = async (services: Services, task: Task, wanted: Wanted): Promise<Logs> => ({
  taskId: task.id,
  status: stateOf(task.phase).status,
  cursor: logsCursorOf(services, task),
  ...(await pageOf(services, task, wanted)),
  terminalOutput: await terminalOutputOf(services, task, true),
});

export const logHandlers = (services: Services): Handlers<"task.logs" | "task.commands" | "task.debug"> => ({
  async "task.commands"({ taskId }, call) {
    const { id } = findTask(services, taskId);
    const { conversation } = services.records;
    const hasListed = (task: Task): boolean => !isBusy(task) || conversation.slashCommands(id) !== undefined;
    await waitForTask(services, call, id, ({ phase }) => phase.kind !== "starting", DEFAULT_TIMEOUT_SECONDS);
    await waitForTask(services, call, id, hasListed, COMMAND_LIST_SECONDS);
    return { taskId: id, commands: conversation.slashCommands(id) ?? [] };
  },
  "task.debug"({ taskId }) {
    const { id } = findTask(services, taskId);
    return { taskId: id, frames: loggedFrames(services, id) };
  },
  async "task.logs"(input, call) {
    if (input.before && !input.last) throw invalidArgument("--before needs --last. Add it.");
    if (input.after && input.last) throw invalidArgument("--after and --last conflict. Give one of them.");
    const { id } = findTask(services, input.taskId);
    const hasMore = (task: Task): boolean =>
      logsCursorOf(services, task) !== input.after || task.phase.kind === "completed";
    return logsOf(services, await waitForTask(services, call, id, hasMore, input.timeout), input);
  },
});
