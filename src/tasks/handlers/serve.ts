import { type Call, type Handlers, requesterFor } from "../../contract/handler.ts";
import { urlOfPort } from "../../contract/ports.ts";
import { errorFor } from "../../contract/sentences/index.ts";
import { refuseCompleted } from "../../core/task/refusals.ts";
import type { TaskId } from "../../core/task/task.ts";
import { stopServer } from "../closing.ts";
import { transact } from "../commit/transaction.ts";
import { createKeyOf, createTask } from "../creation/create.ts";
import { environmentOf } from "../environment.ts";
import { findTask } from "../find.ts";
import type { Services } from "../services.ts";
import { answerFor } from "./common.ts";

async function stop(services: Services, call: Call, id: TaskId): Promise<null> {
  const serverIds = transact(services, (transaction) => stopServer(transaction, id));
  await services.supervisor.settled(serverIds, call.signal);
  return null;
}

/** Returns its URL. */
async function start(services: Services, call: Call, id: TaskId): Promise<string> {
  const task = findTask(services, id);
  const { tasks, workspaces } = services.records;
  const own = task.workspace;
  // A Fleet's node serves the worktree of its run.
  const served = own.kind === "given" && own.hostServes ? workspaces.get(own.hostId ?? "") : own;
  if (own.sandbox) {
    throw errorFor("unsupported", "sandbox_has_no_port", { taskId: id });
  }
  if (served?.kind !== "worktree" || !served.recipe.run || !served.port) {
    throw errorFor("invalid_task_state", "nothing_to_serve", { taskId: id });
  }
  refuseCompleted(task);
  const url = urlOfPort(served.port);
  const servers = workspaces
    .holdersOf(served.id)
    .map((holder) => tasks.get(tasks.get(holder.id)?.workspace.serverTaskId ?? ""));
  if (servers.some((server) => server && server.process.kind !== "gone")) return url;
  await stop(services, call, id);
  // A recipe's commands are written for sh, whatever the user's shell is.
  const environment = { ...(await environmentOf(services, task, call)), SHELL: "/bin/sh" };
  const createKey = createKeyOf(call);
  const server = await createTask(services, requesterFor({ kind: "person" }, environment), {
    command: served.recipe.run,
    name: "Dev server",
    directory: served.worktree.path,
    parentTaskId: id,
    noSandbox: true,
    createKey,
  });
  transact(services, (transaction) => {
    workspaces.change(id, (workspace) => ({ ...workspace, serverTaskId: server.taskId }));
    if (transaction.task(id).phase.kind === "completed") stopServer(transaction, id);
  });
  return url;
}

export const serveHandlers = (services: Services): Handlers<"task.serve"> => ({
  async "task.serve"(input, call) {
    const { id } = findTask(services, input.taskId);
    const url = await (input.stop ? stop : start)(services, call, id);
    return { ...answerFor(findTask(services, id)), url };
  },
});
