import type { Handlers } from "../../contract/handler.ts";
import type { CheckedInput } from "../../contract/operations/index.ts";
import type { TaskAnswer } from "../../contract/views.ts";
import type { TaskId } from "../../core/task.ts";
import { joinSentences } from "../../helpers/text.ts";
import { completeTask, removeTasks } from "../commands.ts";
import { transact } from "../commit/transaction.ts";
import { findTask } from "../find.ts";
import { cleanUpResultOf } from "../folders/clean-up.ts";
import type { Services } from "../services.ts";
import { answerFor } from "./common.ts";

interface Removal {
  /** The task as it last stood. */
  answer: TaskAnswer;
  removedTaskIds: TaskId[];
}

function remove(services: Services, { taskId, childrenOnly, keepWorktree }: CheckedInput<"task.remove">): Removal {
  const task = findTask(services, taskId);
  const removedTaskIds = childrenOnly ? services.records.tasks.descendantIds(task.id) : [task.id];
  const removed = transact(services, (transaction) => removeTasks(transaction, removedTaskIds, keepWorktree));
  return { answer: answerFor(removed.find(({ id }) => id === task.id) ?? findTask(services, task.id)), removedTaskIds };
}

/** Both answer only once the processes have ended and the folders are dealt with. */
export const closeHandlers = (services: Services): Handlers<"task.complete" | "task.remove"> => ({
  async "task.complete"({ taskId, keepWorktree }, call) {
    const { id } = findTask(services, taskId);
    call.once(() => transact(services, (transaction) => completeTask(transaction, id, keepWorktree)));
    await services.supervisor.settled([id], call.signal);
    return { ...answerFor(findTask(services, id)), ...cleanUpResultOf(services, id) };
  },
  async "task.remove"(input, call) {
    const { answer, removedTaskIds } = call.once(() => remove(services, input));
    await services.supervisor.settled(removedTaskIds, call.signal);
    const results = removedTaskIds.map((id) => ({ id, ...cleanUpResultOf(services, id) }));
    const rescueRefs = Object.fromEntries(results.flatMap(({ id, rescueRef }) => (rescueRef ? [[id, rescueRef]] : [])));
    const warning = joinSentences(...results.map((result) => result.warning));
    return { ...answer, removedTaskIds, rescueRefs, rescueRef: rescueRefs[answer.id], warning };
  },
});
