import { type CockpitError, invalidArgument } from "../contract/errors.ts";
import { errorFor } from "../contract/sentences/index.ts";
import type { Task } from "../core/task/task.ts";
import { isHex } from "../helpers/text.ts";
import type { Context } from "./context.ts";

const SHORTEST_PREFIX = 4;

export const taskNotFound = (id: string): CockpitError => errorFor("task_not_found", "no_such_task", { taskId: id });

/** By its id, or by a prefix that only one id has. */
export function findTask({ records: { tasks } }: Context, reference: string): Task {
  const prefix = reference.toLowerCase();
  const named = tasks.get(prefix);
  if (named) return named;
  if (!isHex(prefix)) throw errorFor("task_not_found", "not_a_task_id", { taskId: reference });
  const ids = prefix.length >= SHORTEST_PREFIX ? tasks.idsStartingWith(prefix) : [];
  if (ids.length > 1) throw invalidArgument(`Several ids start with ${prefix}: ${ids.join(", ")}. Give more digits.`);
  const task = ids[0] && tasks.get(ids[0]);
  if (!task) throw taskNotFound(reference);
  return task;
}
