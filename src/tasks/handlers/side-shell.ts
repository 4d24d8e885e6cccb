// The shell beside a task is a Terminal child of it, so it outlives a window like any other task.
import type { Call } from "../../contract/handler.ts";
import { refuseCompleted } from "../../core/task/refusals.ts";
import type { TaskId } from "../../core/task/task.ts";
import { closeSideShells } from "../closing.ts";
import { transact } from "../commit/transaction.ts";
import { createKeyOf, createTask } from "../creation/create.ts";
import { findTask } from "../find.ts";
import type { Services } from "../services.ts";

export async function openSideShell(services: Services, call: Call, reference: string): Promise<TaskId> {
  const task = findTask(services, reference);
  const { id } = task;
  refuseCompleted(task);
  const children = services.records.tasks.childIds(id).map((childId) => findTask(services, childId));
  const open = children.find(({ isSideShell, process }) => isSideShell && process.kind !== "gone");
  if (open) return open.id;
  const createKey = createKeyOf(call);
  const input = {
    agentType: "terminal",
    name: "Shell",
    directory: task.workspace.directory,
    parentTaskId: id,
    createKey,
  };
  const { taskId } = await createTask(services, call, { ...input, isSideShell: true });
  transact(services, (transaction) => {
    if (transaction.task(id).phase.kind === "completed") closeSideShells(transaction, id);
  });
  return taskId;
}
