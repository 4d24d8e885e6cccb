// Turns what the core decided into stored records, inside the same transaction.

import { randomUUID } from "node:crypto";
import type { Effect } from "../../core/rule.ts";
import { openingOf, type Task } from "../../core/task.ts";
import { unhandled } from "../../helpers/unhandled.ts";
import type { Transaction } from "../context.ts";
import { prepareLaunch, prepareSetup } from "../runs/launch.ts";
import { deliver, orderAgent } from "../turns/adapter-driver.ts";
import { notifyParent } from "../turns/parent-notices.ts";

export function applyEffect(transaction: Transaction, task: Task, effect: Effect): void {
  const { records } = transaction.context;
  switch (effect.kind) {
    case "report":
      records.reports.add(effect.report);
      for (const observer of transaction.context.reportObservers) observer(transaction, task, effect.report);
      return;
    case "note":
      return transaction.say(task.id, randomUUID(), "system", effect.text);
    case "settle":
      for (const id of effect.messageIds) records.messages.settle(id, effect.outcome);
      return;
    case "forgetConversation":
      transaction.writePieces();
      records.conversation.forget(task.id);
      return records.messages.deleteAllBut(
        task.id,
        [...openingOf(task), ...task.queue].map(({ id }) => id),
      );
    case "notifyParent":
      return notifyParent(transaction, effect.parentId, task, effect.report);
    case "quotaSpent":
      return transaction.context.accounts.noteLimit(task.agentType, task.account.name, effect.resetsAt);
    case "seekAccount":
      return records.effects.add(task.id, effect);
    case "setUp":
      return prepareSetup(transaction, task, effect.run, effect.command);
    case "launch":
      return prepareLaunch(transaction, task, effect.run);
    case "endRun":
      return records.effects.add(task.id, { kind: "end", run: effect.run, sparesLeftovers: effect.sparesLeftovers });
    case "deliver":
      return deliver(transaction, task, effect);
    case "order":
      return orderAgent(transaction, effect.run, effect.order);
    default:
      return unhandled(effect);
  }
}
