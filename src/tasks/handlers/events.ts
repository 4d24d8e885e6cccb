// The event stream, a batch at a time. As an operation it passes over ssh, and rides through a restart like any call.
import { invalidArgument } from "../../contract/errors.ts";
import type { TaskEvent } from "../../contract/events.ts";
import type { Call, Sendable } from "../../contract/handler.ts";
import type { CheckedInput, Output } from "../../contract/operations/index.ts";
import { snapshotOf } from "../../core/task/snapshot.ts";
import type { Task } from "../../core/task/task.ts";
import { ANY_SUBJECT } from "../../helpers/change-notifier.ts";
import { findTask } from "../find.ts";
import type { Services } from "../services.ts";
import { logsCursorOf, logsOf } from "./logs.ts";

const NO_LIMIT = -1;

export function eventOf({ records }: Services, taskId: string): TaskEvent {
  const task = records.tasks.get(taskId);
  return { taskId, task: task ? snapshotOf(task) : null };
}

const standing = (services: Services, onlyId: string | undefined): TaskEvent[] =>
  onlyId
    ? [eventOf(services, onlyId)]
    : services.records.tasks.listOpen().map((task) => ({ taskId: task.id, task: snapshotOf(task) }));

export async function nextEvents(
  services: Services,
  { after, taskId, logsAfter, timeout, gather }: CheckedInput<"task.events">,
  { signal }: Call,
): Promise<Sendable<Output<"task.events">>> {
  if (logsAfter !== undefined && !taskId) throw invalidArgument("logsAfter needs taskId. Add it.");
  const { tasks } = services.records;
  const onlyId = taskId && findTask(services, taskId).id;
  const changedIds = (cursor: number): string[] =>
    tasks
      .changesAfter(cursor, NO_LIMIT)
      .flatMap((change) => (!onlyId || change.taskId === onlyId ? change.taskId : []));
  const withNewLogs = (): Task | undefined => {
    const task = onlyId && logsAfter !== undefined ? tasks.get(onlyId) : undefined;
    return task && logsCursorOf(services, task) !== logsAfter ? task : undefined;
  };
  if (after !== undefined) {
    const hasNews = (): boolean => withNewLogs() !== undefined || changedIds(after).length > 0;
    await services.notifier.until([], () => false, { signal, seconds: gather });
    await services.notifier.until([onlyId ?? ANY_SUBJECT], hasNews, { signal, seconds: timeout });
  }
  const task = withNewLogs();
  return {
    cursor: tasks.lastChange(),
    events: after === undefined ? standing(services, onlyId) : changedIds(after).map((id) => eventOf(services, id)),
    logs: task && (await logsOf(services, task, { after: logsAfter })),
  };
}
