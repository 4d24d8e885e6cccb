// Gives free places to the turns that wait for one.
import { admissible, isWorking } from "../../core/task/line.ts";
import type { Task } from "../../core/task/task.ts";
import { takePlace } from "../../core/task/turns.ts";
import type { Context, Transaction } from "../context.ts";

/** The line can move only when this changes for some task. */
export function standingOf(task: Task | null): string {
  if (task?.phase.kind === "queued") return `${task.phase.position} under ${task.parentId}`;
  return task && isWorking(task) ? "working" : "";
}

/** Reads the store, so the transaction must have written its tasks. */
export function admitWaiting(transaction: Transaction): void {
  const { records, settings, waitingCalls } = transaction.context;
  const waiting = records.tasks.line();
  if (waiting.length === 0) return;
  const parents = new Set(waiting.flatMap(({ parentId }) => parentId ?? []));
  const lineages = new Map([...parents].map((id) => [id, records.tasks.lineageIds(id)]));
  const line = waiting.map(({ id, parentId }) => ({ id, ancestorIds: lineages.get(parentId ?? "") ?? [] }));
  const working = records.tasks.listUnderWay().filter((task) => isWorking(task) && !waitingCalls.has(task.id));
  const workingIds = working.map(({ id }) => id);
  const count = admissible(line, workingIds, settings.getOrDefault("limits.runningTurns"));
  for (const { id } of line.slice(0, count)) transaction.apply(id, takePlace);
}

/** Those that moved are not announced one by one: a follower of changes finds them with the next announcement. */
export function numberLine({ records: { tasks } }: Context): void {
  for (const [index, { id, position }] of tasks.line().entries()) {
    if (position !== index + 1) tasks.moveInLine(id, index + 1);
  }
}
