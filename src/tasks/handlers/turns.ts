import { randomUUID } from "node:crypto";
import { CockpitError, invalidArgument } from "../../contract/errors.ts";
import type { Call, Handlers } from "../../contract/handler.ts";
import type { Output } from "../../contract/operations/index.ts";
import { clear } from "../../core/lifecycle.ts";
import { isBusy, type Message, type Task } from "../../core/task.ts";
import { cancel, startTurnNow } from "../../core/turns.ts";
import { setInMotion } from "../commands.ts";
import { transact } from "../commit/transaction.ts";
import { findTask } from "../find.ts";
import type { Services } from "../services.ts";
import { answerFor, changeOnce, findAbleTask, waitForTask } from "./common.ts";

function startTurn(
  services: Services,
  call: Call,
  task: Task,
  kind: Message["kind"],
  text: string,
): Output<"task.compact"> {
  const messageId = call.once(() => {
    const id = randomUUID();
    services.records.messages.add(task.id, id, { text, media: [] });
    transact(services, (transaction) =>
      setInMotion(transaction, call.origin, task.id, (change) => startTurnNow(change, { id, kind, trigger: "user" })),
    );
    return id;
  });
  return { ...answerFor(findTask(services, task.id)), messageId };
}

const isCancelling = ({ phase, landing }: Task): boolean =>
  (phase.kind === "inTurn" && phase.cancelledAt !== null) || landing?.isCancelled === true;

type Names = "task.cancel" | "task.compact" | "task.clear" | "task.goal.start";

export const turnHandlers = (services: Services): Handlers<Names> => ({
  // It answers once the turn has stopped, so that the next command finds the task ready.
  async "task.cancel"({ taskId }, call) {
    const found = findTask(services, taskId);
    // Any task's landing can be cancelled, whatever its agent can do.
    const isOnlyLanding = found.landing?.status === "running" && !isBusy(found);
    const { id } = changeOnce(services, call, isOnlyLanding ? found : findAbleTask(services, taskId, "cancel"), cancel);
    await waitForTask(services, call, id, (task) => !isCancelling(task));
    await services.supervisor.settled([id], call.signal);
    return answerFor(findTask(services, id));
  },
  "task.compact": ({ taskId }, call) =>
    startTurn(services, call, findAbleTask(services, taskId, "compact"), "compact", ""),
  "task.clear"({ taskId, confirm }, call) {
    const task = findAbleTask(services, taskId, "clear");
    if (!confirm) throw invalidArgument("This drops the whole conversation for good. Add --confirm to go ahead.");
    call.once(() => transact(services, (transaction) => setInMotion(transaction, call.origin, task.id, clear)));
    return answerFor(findTask(services, task.id));
  },
  async "task.goal.start"({ taskId, objective }, call) {
    const { id } = findAbleTask(services, taskId, "goal");
    // Only a running agent says whether it has goals.
    const task = await waitForTask(services, call, id, ({ process }) => process.kind !== "launching");
    if (task.hasStarted && !task.goalAvailable) {
      throw new CockpitError("unsupported", `The agent of task ${id} offers no goals. Use \`cockpit task send\`.`);
    }
    return startTurn(services, call, task, "goal", objective);
  },
});
