import { type Call, type Handlers, requesterFor } from "../../contract/handler.ts";
import { PORT_VARIABLE, urlOfPort } from "../../contract/ports.ts";
import { errorFor } from "../../contract/sentences/index.ts";
import { refuseCompleted } from "../../core/task/refusals.ts";
import type { TaskId } from "../../core/task/task.ts";
import { KeyedLock } from "../../helpers/keyed-lock.ts";
import { stopServer } from "../closing.ts";
import { transact } from "../commit/transaction.ts";
import { createKeyOf, createTask } from "../creation/create.ts";
import { environmentOf } from "../environment.ts";
import { findTask } from "../find.ts";
import type { Services } from "../services.ts";
import { answerFor } from "./common.ts";

const serverLock = new KeyedLock();

async function stop(services: Services, call: Call, id: TaskId): Promise<null> {
  const { serverTaskId } = findTask(services, id);
  transact(services, (transaction) => stopServer(transaction, id));
  if (serverTaskId) await services.supervisor.settled([serverTaskId], call.signal);
  return null;
}

/** Returns its URL. */
async function start(services: Services, call: Call, id: TaskId): Promise<string> {
  const task = findTask(services, id);
  const { workplace, scripts, port, serverTaskId = "" } = task;
  if (task.sandbox) {
    throw errorFor("unsupported", "sandbox_has_no_port", { taskId: id });
  }
  if (workplace.kind !== "worktree" || !scripts?.run || !port) {
    throw errorFor("invalid_task_state", "nothing_to_serve", { taskId: id });
  }
  refuseCompleted(task);
  const isRunning = (services.records.tasks.get(serverTaskId)?.process.kind ?? "gone") !== "gone";
  if (isRunning) return urlOfPort(port);
  await stop(services, call, id);
  // A recipe's commands are written for sh, whatever the user's shell is.
  const environment = {
    ...(await environmentOf(services, task, call)),
    SHELL: "/bin/sh",
    [PORT_VARIABLE]: String(port),
  };
  const createKey = createKeyOf(call);
  const server = await createTask(services, requesterFor({ kind: "person" }, environment), {
    command: scripts.run,
    name: "Dev server",
    directory: workplace.worktree.path,
    parentTaskId: id,
    noSandbox: true,
    createKey,
  });
  transact(services, (transaction) => {
    transaction.update(id, { serverTaskId: server.taskId });
    if (transaction.task(id).phase.kind === "completed") stopServer(transaction, id);
  });
  return urlOfPort(port);
}

export const serveHandlers = (services: Services): Handlers<"task.serve"> => ({
  async "task.serve"(input, call) {
    const { id } = findTask(services, input.taskId);
    const url = await serverLock.hold<string | null>(id, () => (input.stop ? stop : start)(services, call, id));
    return { ...answerFor(findTask(services, id)), url };
  },
});
