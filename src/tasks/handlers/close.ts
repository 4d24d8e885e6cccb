import type { Handlers } from "../../contract/handler.ts";
import type { CheckedInput } from "../../contract/operations/index.ts";
import type { TaskAnswer } from "../../contract/views.ts";
import type { TaskId } from "../../core/task.ts";
import { transact, type Unit } from "../commit/transaction.ts";
import { findTask } from "../find.ts";
import { cleanUpResultOf, close } from "../folders/clean-up.ts";
import type { Services } from "../services.ts";
import { notifyParent } from "../turns/parent-notices.ts";
import { answerFor } from "./common.ts";

interface Removal {
  /** The task as it last stood. */
  answer: TaskAnswer;
  removedTaskIds: TaskId[];
}

/** A new parent has not heard of an approval that already waits. */
function adopt(unit: Unit, childId: TaskId, parentId: TaskId | null): void {
  unit.update(childId, { parentId });
  const child = unit.task(childId);
  const waiting = child.approvalAnnounced && unit.context.records.reports.get(childId, child.latestReportSeq);
  if (parentId && waiting) notifyParent(unit, parentId, child, waiting);
}

function remove(
  services: Services,
  { taskId, childrenOnly, keepWorktree = false }: CheckedInput<"task.remove">,
): Removal {
  const { tasks } = services.records;
  const { id, parentId } = findTask(services, taskId);
  const removedTaskIds = childrenOnly ? tasks.descendantIds(id) : [id];
  return transact(services, (unit) => {
    for (const removedId of removedTaskIds) close(unit, removedId, { isRemoval: true, keepWorktree });
    if (!childrenOnly) for (const childId of tasks.childIds(id)) adopt(unit, childId, parentId);
    const answer = answerFor(unit.task(id));
    for (const removedId of removedTaskIds) unit.remove(removedId);
    return { answer, removedTaskIds };
  });
}

/** Both answer only once the processes have ended and the folders are dealt with. */
export const closeHandlers = (services: Services): Handlers<"task.complete" | "task.remove"> => ({
  async "task.complete"({ taskId, keepWorktree = false }, call) {
    const { id } = findTask(services, taskId);
    await services.folderLock.hold(id, async () =>
      call.once(() => transact(services, (unit) => close(unit, id, { isRemoval: false, keepWorktree }))),
    );
    await services.supervisor.settled([id], call.signal);
    return { ...answerFor(findTask(services, id)), ...cleanUpResultOf(services, id) };
  },
  async "task.remove"(input, call) {
    const { answer, removedTaskIds } = call.once(() => remove(services, input));
    await services.supervisor.settled(removedTaskIds, call.signal);
    const results = removedTaskIds.map((id) => ({ id, ...cleanUpResultOf(services, id) }));
    const rescueRefs = Object.fromEntries(results.flatMap(({ id, rescueRef }) => (rescueRef ? [[id, rescueRef]] : [])));
    const warning = results.flatMap((result) => result.warning ?? []).join(" ") || undefined;
    return { ...answer, removedTaskIds, rescueRefs, rescueRef: rescueRefs[answer.id], warning };
  },
});
