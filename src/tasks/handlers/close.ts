import type { Handlers } from "../../contract/handler.ts";
import type { CheckedInput } from "../../contract/operations/index.ts";
import type { TaskAnswer } from "../../contract/views.ts";
import type { TaskId } from "../../core/task.ts";
import { type Transaction, transact } from "../commit/transaction.ts";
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
function adopt(transaction: Transaction, childId: TaskId, parentId: TaskId | null): void {
  transaction.update(childId, { parentId });
  const child = transaction.task(childId);
  const waiting = child.approvalAnnounced && transaction.context.records.reports.get(childId, child.latestReportSeq);
  if (parentId && waiting) notifyParent(transaction, parentId, child, waiting);
}

function remove(
  services: Services,
  { taskId, childrenOnly, keepWorktree = false }: CheckedInput<"task.remove">,
): Removal {
  const { tasks } = services.records;
  const { id, parentId } = findTask(services, taskId);
  const removedTaskIds = childrenOnly ? tasks.descendantIds(id) : [id];
  return transact(services, (transaction) => {
    for (const removedId of removedTaskIds) close(transaction, removedId, { isRemoval: true, keepWorktree });
    if (!childrenOnly) for (const childId of tasks.childIds(id)) adopt(transaction, childId, parentId);
    const answer = answerFor(transaction.task(id));
    for (const removedId of removedTaskIds) transaction.remove(removedId);
    return { answer, removedTaskIds };
  });
}

/** Both answer only once the processes have ended and the folders are dealt with. */
export const closeHandlers = (services: Services): Handlers<"task.complete" | "task.remove"> => ({
  async "task.complete"({ taskId, keepWorktree = false }, call) {
    const { id } = findTask(services, taskId);
    await services.folderLock.hold(id, async () =>
      call.once(() => transact(services, (transaction) => close(transaction, id, { isRemoval: false, keepWorktree }))),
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
