import type { Handlers } from "../../contract/handler.ts";
import type { Output } from "../../contract/operations/index.ts";
import { type Created, createKeyOf, createTask, lookUpTask } from "../creation/create.ts";
import { findTask } from "../find.ts";
import type { Services } from "../services.ts";
import { answerFor } from "./common.ts";

export function createdAnswer(services: Services, { taskId, warnings, replayed }: Created): Output<"task.create"> {
  const task = findTask(services, taskId);
  return { ...answerFor(task, ...warnings), smartRouting: task.agent.routing ?? undefined, replayed };
}

export const createHandlers = (services: Services): Handlers<"task.create" | "task.lookup"> => ({
  async "task.create"(input, call) {
    const createKey = input.createKey ?? createKeyOf(call);
    return createdAnswer(services, await createTask(services, call, { ...input, createKey }));
  },
  async "task.lookup"({ createKey }, call) {
    const found = await lookUpTask(services, call, createKey);
    return found && createdAnswer(services, found);
  },
});
