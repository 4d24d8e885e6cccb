import type { TextSpan } from "../core/task/items.ts";
import type { TaskId } from "../core/task/task.ts";
import { LazyText } from "../helpers/lazy.ts";
import type { Database } from "./database.ts";

const PAGE = 16;

const IN_SPAN = `SELECT id, text FROM pieces WHERE task_id = ? AND key = ? AND coalesce(item_turn, turn) = ?
  AND id >= ? AND id <= ? ORDER BY id LIMIT ${PAGE}`;

/** The task was cleared or removed after its answer was put together. Asking again gives what holds now. */
export class TextGone extends Error {}

/** Pieces never change, so the text is the same whenever it is read. */
export const textIn = (database: Database, taskId: TaskId, span: TextSpan): LazyText =>
  new LazyText(function* () {
    const { key, turn, firstId, lastId, skipped = 0 } = span;
    for (let nextId = firstId; nextId <= lastId; ) {
      const page = database.all<{ id: number; text: string }>(IN_SPAN, taskId, key, turn, nextId, lastId);
      if (page.length === 0) throw new TextGone(`The conversation of task ${taskId} went while it was being read`);
      for (const { id, text } of page) {
        yield (JSON.parse(text) as string).slice(id === firstId ? skipped : 0);
        nextId = id + 1;
      }
    }
  });
