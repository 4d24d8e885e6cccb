import type { Handlers } from "../../contract/handler.ts";
import { allowHost } from "../../core/task/options.ts";
import { refuseCompleted } from "../../core/task/refusals.ts";
import { publishHosts } from "../../processes/sandbox/confinement.ts";
import { answerFor, applyRule, findTask, type Services } from "../../tasks/index.ts";

export const sandboxHandlers = (services: Services): Handlers<"task.allow-host"> => ({
  "task.allow-host"({ taskId, allowHost: host }, call) {
    const task = findTask(services, taskId);
    refuseCompleted(task);
    call.once(() => applyRule(services, task.id, (change) => allowHost(change, host)));
    const answer = answerFor(findTask(services, task.id));
    publishHosts(services.paths, task.id, answer.sandbox?.allowedHosts ?? []);
    return answer;
  },
});
