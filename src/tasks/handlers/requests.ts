import { invalidArgument } from "../../contract/errors.ts";
import type { Handlers } from "../../contract/handler.ts";
import type { CheckedInput } from "../../contract/operations/index.ts";
import { answer, approve, deny, type GivenAnswers, revise } from "../../core/task/requests.ts";
import type { Services } from "../services.ts";
import { changeOnce, deciderOf, findAbleTask, refuseSelfApproval } from "./common.ts";

function givenAnswers({ text, questions }: CheckedInput<"task.answer">): GivenAnswers {
  if (text && !questions) return { text };
  if (questions && !text) return { questions };
  throw invalidArgument("Answer either with one --text for each question, or with --question and --choice.");
}

export const requestHandlers = (
  services: Services,
): Handlers<"task.approve" | "task.deny" | "task.revise" | "task.answer"> => ({
  "task.approve"({ taskId, request, scope }, call) {
    const task = findAbleTask(services, taskId, "approve");
    refuseSelfApproval(services, call, task, "approve a request");
    return changeOnce(services, call, task, (change) =>
      approve(change, scope, { requestId: request, by: deciderOf(call) }),
    );
  },
  "task.deny"({ taskId, request }, call) {
    const task = findAbleTask(services, taskId, "approve");
    return changeOnce(services, call, task, (change) => deny(change, { requestId: request, by: deciderOf(call) }));
  },
  "task.revise"({ taskId, request, text }, call) {
    const task = findAbleTask(services, taskId, "approve");
    return changeOnce(services, call, task, (change) =>
      revise(change, text, { requestId: request, by: deciderOf(call) }),
    );
  },
  "task.answer"(input, call) {
    const task = findAbleTask(services, input.taskId, "answer");
    const given = givenAnswers(input);
    return changeOnce(services, call, task, (change) =>
      answer(change, given, { requestId: input.request, by: deciderOf(call) }),
    );
  },
});
