// What falls into the period that a digest is about.

import type { Spending } from "../../contract/operations/morning.ts";
import { iso } from "../../core/task/snapshot.ts";
import { type Instant, isShell, stageOf, type Task } from "../../core/task/task.ts";
import { workedMsOf } from "../../core/task/turn-clock.ts";
import { pacer } from "../../helpers/pace.ts";
import type { Records } from "../../tasks/index.ts";

/** The tasks that may have worked or may wait for someone, oldest first. Interactive shells are left out. */
export async function* candidatesSince({ tasks }: Records, since: Instant): AsyncGenerator<Task> {
  const pace = pacer();
  for (const id of tasks.idsOpenOrChangedSince(since)) {
    await pace();
    // Each is read only now, as git may have taken a while over those before it.
    const task = tasks.get(id);
    if (task && (!isShell(task) || task.instruction.runsCommand)) yield task;
  }
}

/** The first turn that ran in the period, or null if none did. */
export function firstTurnSince({ database }: Records, task: Task, since: Instant): number | null {
  // A turn that another carries on, as a repair does, makes no report of its own.
  const sql = `SELECT min(turn) FROM (
    SELECT body ->> '$.turn' AS turn FROM reports WHERE task_id = ? AND body ->> '$.createdAt' >= ?
    UNION ALL SELECT turn FROM turns WHERE task_id = ? AND body ->> '$.endedAt' >= ?)`;
  const [first = null] = database.column<number | null>(sql, task.id, iso(since), task.id, since);
  return first ?? (stageOf(task.phase) === "inTurn" ? task.turnCount : null);
}

const sumOfKnown = (values: (number | null)[]): number | null =>
  values.reduce((sum, value) => (value === null ? sum : (sum ?? 0) + value), null);

export const totalOf = (parts: Spending[]): Spending => ({
  seconds: parts.reduce((sum, { seconds }) => sum + seconds, 0),
  tokens: sumOfKnown(parts.map(({ tokens }) => tokens)),
  costUsd: sumOfKnown(parts.map(({ costUsd }) => costUsd)),
});

export function spendingFrom({ history }: Records, task: Task, firstTurn: number | null): Spending {
  const turns = firstTurn === null ? [] : [...history.turnsAfter(task.id, firstTurn - 1).values()];
  return totalOf(
    turns.map(({ turn, usage, workedMs }) => ({
      seconds: Math.round((workedMs ?? (turn === task.turnCount ? workedMsOf(task.phase, Date.now()) : 0)) / 1000),
      tokens: usage ? usage.inputTokens + usage.outputTokens || null : null,
      costUsd: usage?.costUsd ?? null,
    })),
  );
}
