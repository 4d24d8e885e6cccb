// Gives free slots to the turns that wait for one.
import { admissible, isWorking } from "../../core/task/slots.ts";
import type { Task } from "../../core/task/task.ts";
import { takeSlot } from "../../core/task/turns.ts";
import type { Context, Transaction } from "../context.ts";

/** Slots change hands only when this changes for some task. */
export function standingOf(task: Task | null): string {
  if (task?.phase.kind === "queued") return `${task.phase.position} under ${task.parentId}`;
  return task && isWorking(task) ? "working" : "";
}

/** Reads the store, so the transaction must have written its tasks. */
export function admitWaiting(transaction: Transaction): void {
  const { records, settings, waitingCalls } = transaction.context;
  const waiting = records.tasks.waitingForSlots();
  if (waiting.length === 0) return;
  const parents = new Set(waiting.flatMap(({ parentId }) => parentId ?? []));
  const lineages = new Map([...parents].map((id) => [id, records.tasks.lineageIds(id)]));
  const waiters = waiting.map(({ id, parentId }) => ({ id, ancestorIds: lineages.get(parentId ?? "") ?? [] }));
  const working = records.tasks.listUnderWay().filter((task) => isWorking(task) && !waitingCalls.has(task.id));
  const workingIds = working.map(({ id }) => id);
  const count = admissible(waiters, workingIds, settings.getOrDefault("limits.runningTurns"));
  for (const { id } of waiters.slice(0, count)) transaction.apply(id, takeSlot);
}

/** Those that moved are not announced one by one: a follower of changes finds them with the next announcement. */
export function numberWaiting({ records: { tasks } }: Context): void {
  for (const [index, { id, position }] of tasks.waitingForSlots().entries()) {
    if (position !== index + 1) tasks.setQueuePosition(id, index + 1);
  }
}
