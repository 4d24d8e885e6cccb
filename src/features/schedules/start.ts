// Starting a schedule's work, and knowing when the work before it is still under way.

import type { Call, Handlers } from "../../contract/handler.ts";
import type { ScheduledWork } from "../../contract/operations/autoruns.ts";
import { sentence } from "../../contract/sentences/index.ts";
import { isBusy, isHeld, needsResume, openingOf, type Task, turnOf } from "../../core/task/task.ts";
import { cutOffOf, findTask, type Services } from "../../tasks/index.ts";
import type { FleetRuns } from "../fleet/index.ts";
import type { Started } from "./store.ts";

export type Starters = Handlers<"task.create" | "task.resume" | "task.send" | "fleet.run">;

const isUnderWay = (task: Task): boolean =>
  isBusy(task) || isHeld(task) || task.hasPendingAsk || task.phase.kind === "limited";

function holdsMessage(task: Task, messageId: string): boolean {
  const { phase, queue } = task;
  const turn = "turn" in phase ? phase.turn : turnOf(openingOf(task));
  return turn.messageIds.includes(messageId) || queue.some(({ id }) => id === messageId);
}

function obstacleInTask(services: Services, work: ScheduledWork, last: Started | null): string | null {
  const { tasks } = services.records;
  const target = tasks.get(work.taskId ?? "");
  if (target && cutOffOf(services, target)) return sentence("target_cut_off", { taskId: target.id });
  const task = tasks.get(last?.taskId ?? "");
  if (!task || task.phase.kind === "completed") return null;
  const isOpen = last?.messageId
    ? holdsMessage(task, last.messageId) || task.hasPendingAsk
    : [task, ...tasks.list({ ids: tasks.descendantIds(task.id) })].some(isUnderWay);
  return isOpen ? sentence("previous_turn_runs", { taskId: task.id }) : null;
}

/** Why the work must not start now, if it must not. */
export function obstacleTo({ services, store }: FleetRuns, work: ScheduledWork, last: Started | null): string | null {
  const run = store.get(last?.fleetRunId ?? "");
  if (run && !run.endedAt) return sentence("previous_run_open", { runId: run.id });
  return obstacleInTask(services, work, last);
}

/** The same key starts the work only once. */
export async function startWork(
  services: Services,
  starters: Starters,
  call: Call,
  { name, key, work }: { name: string; key: string; work: ScheduledWork },
): Promise<Started> {
  const { taskId, fleet, instruction: text, media, plan, outputSchema } = work;
  if (fleet) return { taskId: null, fleetRunId: (await starters["fleet.run"]({ ...work, fleet }, call)).runId };
  if (!taskId) {
    const created = await starters["task.create"]({ ...work, name, createKey: key }, call);
    return { taskId: created.taskId, fleetRunId: null };
  }
  // A task that was at rest when the machine went down has lost nothing but its process.
  if (needsResume(findTask(services, taskId)))
    await starters["task.resume"]({ taskId }, { ...call, ...call.keyed("resume") });
  const { messageId } = await starters["task.send"]({ taskId, text, media, plan, outputSchema }, call);
  return { taskId, fleetRunId: null, messageId };
}
