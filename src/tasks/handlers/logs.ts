import { invalidArgument } from "../../contract/errors.ts";
import type { Handlers } from "../../contract/handler.ts";
import type { CheckedInput, Output } from "../../contract/operations/index.ts";
import { stateOf } from "../../core/snapshot.ts";
import type { Task } from "../../core/task.ts";
import { itemsOf, type StoredPiece } from "../../store/conversation.ts";
import { findTask } from "../find.ts";
import type { Services } from "../services.ts";
import { waitForTask } from "./common.ts";
import { terminalOutputOf } from "./terminal.ts";

type Page = Pick<Output<"task.logs">, "conversation" | "earlier" | "cleared">;

const pieceIdIn = (cursor: string | undefined): number => Number.parseInt(cursor ?? "", 10) || 0;

function lastItems({ records }: Services, task: Task, count: number, before: string | undefined): Page {
  const pieces: StoredPiece[] = [];
  const items = new Set<string>();
  for (const piece of records.conversation.newestFirst(task.id, 0, pieceIdIn(before) || undefined)) {
    if (items.add(`${piece.turn}:${piece.key}`).size > count) {
      return { conversation: itemsOf(task, pieces.reverse()), earlier: String(piece.id + 1) };
    }
    pieces.push(piece);
  }
  return { conversation: itemsOf(task, pieces.reverse()) };
}

function pageOf(services: Services, task: Task, { after, last, before }: CheckedInput<"task.logs">): Page {
  if (last) return lastItems(services, task, last, before);
  const { conversation } = services.records;
  const seen = pieceIdIn(after);
  const cleared = (seen > 0 && !conversation.hasPiece(seen)) || undefined;
  return { conversation: itemsOf(task, conversation.after(task.id, seen)), cleared };
}

export const logHandlers = (services: Services): Handlers<"task.logs"> => ({
  async "task.logs"(input, call) {
    if (input.before && !input.last) throw invalidArgument("--before needs --last. Add it.");
    if (input.after && input.last) throw invalidArgument("--after and --last conflict. Give one of them.");
    const { id } = findTask(services, input.taskId);
    const cursorOf = (task: Task): string => {
      const drawn = services.supervisor.followerOf(task)?.terminalOffset ?? 0;
      return [services.records.conversation.lastPieceId(id), task.latestReportSeq, task.runCount, drawn].join(".");
    };
    const hasMore = (task: Task): boolean => cursorOf(task) !== input.after || task.phase.kind === "completed";
    const task = await waitForTask(services, call, id, hasMore, input.timeout);
    return {
      taskId: id,
      status: stateOf(task.phase).status,
      cursor: cursorOf(task),
      ...pageOf(services, task, input),
      terminalOutput: await terminalOutputOf(services, task, true),
    };
  },
});
