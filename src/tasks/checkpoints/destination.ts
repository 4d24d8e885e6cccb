// The moment that a rewind or a fork goes back to.

import { invalidArgument } from "../../contract/errors.ts";
import { errorFor, sentence } from "../../contract/sentences/index.ts";
import { assumedBookmark, type Bookmark } from "../../core/task/bookmark.ts";
import type { Task } from "../../core/task/task.ts";
import type { Checkpoint } from "../../git/checkpoint-folder.ts";
import { refuseUnknownTurn } from "../../workspaces/compare.ts";
import type { Context } from "../context.ts";
import { checkpointIn, type RewindRecord } from "./store.ts";

export interface Destination {
  /** For messages, as in "Rewound to the end of turn 2". */
  name: string;
  /** The turn whose checkpoint it is, if it is a turn's. */
  turn: number;
  bookmark: Bookmark;
  checkpoint: Checkpoint | null;
  /** The rewinds that came after it. */
  rewindsSince: RewindRecord[];
}

export function endOfTurn({ records: { history } }: Context, task: Task, turn: number): Destination {
  refuseUnknownTurn(task, turn);
  const record = history.turn(task.id, turn);
  const bookmark = record?.bookmark ?? assumedBookmark(task, turn);
  const rewindsSince = history.rewinds(task.id).filter((rewind) => rewind.bookmark.turn >= bookmark.turn);
  // If that turn has no checkpoint of its end, the next turn's first one is as good, unless a rewind lies between.
  const isFollowed = rewindsSince[0]?.bookmark.turn !== bookmark.turn;
  const next = isFollowed ? history.turn(task.id, bookmark.turn + 1)?.before : null;
  return {
    name: turn === 0 ? sentence("task_start") : sentence("end_of_turn", { turn }),
    turn,
    bookmark,
    checkpoint: checkpointIn(record?.after) ?? checkpointIn(next),
    rewindsSince,
  };
}

export function rewindNumbered({ records }: Context, task: Task, number: number): RewindRecord {
  const rewind = records.history.rewind(task.id, number);
  if (!rewind) throw invalidArgument(`Task ${task.id} has no rewind ${number}. Each rewind's answer gives its number.`);
  return rewind;
}

export function lastRewind({ records }: Context, task: Task): RewindRecord {
  const rewind = records.history.rewinds(task.id).findLast(({ canBeUndone }) => canBeUndone);
  if (!rewind) throw errorFor("invalid_task_state", "nothing_to_undo", { taskId: task.id });
  return rewind;
}

export const justBefore = (
  { records }: Context,
  task: Task,
  { number, bookmark, files }: RewindRecord,
): Destination => ({
  name: sentence("before_rewind", { count: number }),
  turn: bookmark.turn,
  bookmark,
  checkpoint: files?.before ?? null,
  rewindsSince: records.history.rewinds(task.id).filter((other) => other.number >= number),
});
