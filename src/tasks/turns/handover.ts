import type { Role } from "../../contract/views.ts";
import { isRewound } from "../../core/task/bookmark.ts";
import type { Task } from "../../core/task/task.ts";
import { KB } from "../../helpers/bytes.ts";
import { abridge } from "../../helpers/text.ts";
import type { PieceRef } from "../../store/conversation.ts";
import { idOf } from "../../store/items.ts";
import type { Transaction } from "../context.ts";

/** About 50,000 tokens, which leaves any present model room to work. */
const TRANSCRIPT_LENGTH = 200 * KB;
const TOOL_ITEM_LENGTH = KB;

const longestOf = (role: Role): number => (role === "tool" ? TOOL_ITEM_LENGTH : TRANSCRIPT_LENGTH / 2);

/** The conversation so far, as a block for an agent whose session does not hold it. Empty if there is none. */
export function handover(transaction: Transaction, task: Task): string[] {
  const { conversation } = transaction.context.records;
  transaction.conversation.flush();
  const pieces: PieceRef[] = [];
  const roomByItem = new Map<string, number>();
  let length = 0;
  for (const { piece, text } of conversation.newestFirst(task.id, task.memory.startsAt)) {
    const item = idOf(piece.item);
    if (length > TRANSCRIPT_LENGTH && !roomByItem.has(item)) break;
    if (piece.role === "system" || isRewound(task, "conversation", piece.item.turn)) continue;
    const room = roomByItem.get(item) ?? longestOf(piece.role);
    const kept = Math.min(room, text.length);
    roomByItem.set(item, room - kept);
    pieces.push(piece);
    length += kept;
  }
  const transcript = [...conversation.itemsOf(task, pieces.reverse()).entries()]
    .filter((item) => item.kind !== "message" || item.data.received !== false)
    .map(({ role, text }) => `[${role}]\n${abridge(String(text), longestOf(role))}`);
  if (transcript.length === 0) return [];
  const extent = length > TRANSCRIPT_LENGTH ? "the end of the conversation" : "the conversation";
  return [
    `You are continuing a task from another session. This is ${extent} so far; the new message follows it.\n` +
      `<earlier_conversation>\n${transcript.join("\n\n")}\n</earlier_conversation>`,
  ];
}
