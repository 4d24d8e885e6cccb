// Brings back a task whose work was cut off.

import { randomUUID } from "node:crypto";
import type { Call } from "../contract/handler.ts";
import type { Said } from "../contract/sentences/said.ts";
import { cutOffOf } from "../core/outcome.ts";
import { cutOffTurnOf, recover } from "../core/task/lifecycle.ts";
import type { Task, TaskId } from "../core/task/task.ts";
import { requireAgent } from "./agent-setup/installed.ts";
import { applyAndRecordCause, restoreFolder, withFolderAtRest } from "./commands.ts";
import { transact } from "./commit/transaction.ts";
import { environmentOf } from "./environment.ts";
import type { Services } from "./services.ts";

/** The request is repeated, as an agent may not have saved it before it was lost. */
const goOnWith = (request: string): string =>
  "Your turn was cut off when your process was lost. See what is done already, and continue from there." +
  (request && `\n\nYou were working on this:\n\n${request}`);

/** `warning` is about the task's folder. */
export interface Recovered {
  warning?: Said;
}

/**
 * Null if someone else has resumed, closed or removed it first. `alongside` runs in the same transaction, just before,
 * and calls the recovery off by returning false.
 */
export function recoverTask(
  services: Services,
  call: Call,
  id: TaskId,
  alongside = (): boolean => true,
): Promise<Recovered | null> {
  const { tasks, messages } = services.records;
  function stillCutOff(): Task | null {
    const task = tasks.get(id);
    return task && cutOffOf(task) ? task : null;
  }
  return withFolderAtRest(services, call, id, async () => {
    const task = stillCutOff();
    if (!task) return null;
    const environment = await environmentOf(services, task, call);
    requireAgent(services, task.agent.type, environment);
    return restoreFolder(services, id, environment, (restore) =>
      transact(services, (transaction) => {
        const warning = restore();
        if (!stillCutOff() || !alongside()) return null;
        tasks.updateInputs(id, { environment });
        const [turn, messageId] = [cutOffTurnOf(transaction.task(id)), randomUUID()];
        if (turn) {
          const request = turn.messageIds.map((earlier) => messages.text(earlier)).join("\n\n");
          messages.add(id, messageId, { text: goOnWith(request), media: [] });
        }
        applyAndRecordCause(transaction, call.origin, id, (change) => recover(change, messageId));
        return { warning };
      }),
    );
  });
}
