import type { Handlers } from "../../contract/handler.ts";
import type { Output } from "../../contract/operations/index.ts";
import { type Created, createTask, lookUpTask } from "../creation/create.ts";
import { findTask } from "../find.ts";
import type { Services } from "../services.ts";
import { answerFor } from "./common.ts";

export function createdAnswer(services: Services, { taskId, warnings, replayed }: Created): Output<"task.create"> {
  const task = findTask(services, taskId);
  return { ...answerFor(task, ...warnings), smartRouting: task.routing ?? undefined, replayed };
}

export const createHandlers = (services: Services): Handlers<"task.create" | "task.lookup"> => ({
  "task.create": async (input, call) => createdAnswer(services, await createTask(services, call, input)),
  async "task.lookup"({ createKey }, call) {
    const found = await lookUpTask(services, call, createKey);
    return found && createdAnswer(services, found);
  },
});
