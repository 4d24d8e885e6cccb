// Each worktree has ports of its own, so that dev servers and tests can run side by side.
import { errorFor } from "../contract/sentences/index.ts";
import type { TaskId } from "../core/task/task.ts";
import type { Transaction } from "../tasks/context.ts";

/** The range lies below the ports that Linux and macOS hand out by themselves. */
const FIRST_PORT = 12_000;
const BLOCK_SIZE = 10;
const BLOCKS = 2000;

/** A task that is resumed keeps its ports, unless another has taken them. */
export function reservePorts(transaction: Transaction, id: TaskId): void {
  const task = transaction.task(id);
  if (task.workplace.kind !== "worktree") return;
  const taken = new Set(transaction.context.records.tasks.portsBeside(id));
  if (task.port && !taken.has(task.port)) return;
  // The search starts at the task's id, which is random, so that two homes on one machine seldom choose the same.
  for (let step = 0; step < BLOCKS; step++) {
    const port = FIRST_PORT + ((Number.parseInt(id, 16) + step) % BLOCKS) * BLOCK_SIZE;
    if (!taken.has(port)) return transaction.update(id, { port });
  }
  throw errorFor("port_unavailable", "no_ports_left", { count: BLOCKS });
}
