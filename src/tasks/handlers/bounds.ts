import { CockpitError, invalidArgument } from "../../contract/errors.ts";
import { type Call, callingTask, type Handlers } from "../../contract/handler.ts";
import type { Budget } from "../../contract/views.ts";
import { boundsOf, budgetWith, setBudget } from "../../core/task/budget.ts";
import { budgetAdvice } from "../../core/task/refusals.ts";
import { bump } from "../../core/task/slots.ts";
import { isShell, type TaskId } from "../../core/task/task.ts";
import { requireCountable } from "../bounds/admission.ts";
import { reviewBudgets } from "../bounds/budgets.ts";
import { transact } from "../commit/transaction.ts";
import { findTask, type Transaction } from "../context.ts";
import type { Services } from "../services.ts";
import { answerFor, changeOnce } from "./common.ts";

/** The budget that a call asks for. Null is none, and undefined means that the call only reads. */
export function wantedBudget(
  call: Call,
  { clear, ...given }: Partial<Budget> & { clear?: boolean },
  earlier: Budget | null | undefined,
): Budget | null | undefined {
  const hasBounds = budgetWith(given) !== null;
  if (!hasBounds && !clear) return undefined;
  if (hasBounds && clear) throw invalidArgument("--clear conflicts with a new bound. Give one of them.");
  if (callingTask(call)) throw new CockpitError("self_approval_denied", "A task cannot change a budget. Ask the user.");
  return clear ? null : budgetWith(given, earlier);
}

/** Refuses a budget that the agent of one of these tasks, or of a descendant, could pass unnoticed. */
export function applyBudget(transaction: Transaction, taskIds: TaskId[], budget: Budget | null): void {
  const { tasks } = transaction.context.records;
  for (const task of tasks.listOpen({ ids: taskIds.flatMap((id) => [id, ...tasks.descendantIds(id)]) })) {
    if (isShell(task) && !taskIds.includes(task.id)) continue;
    requireCountable((task.agent.planned ?? task.agent).type, task.agent.uiMode, boundsOf([budget]));
  }
  reviewBudgets(transaction, taskIds);
}

export const boundHandlers = (services: Services): Handlers<"task.bump" | "task.budget"> => ({
  "task.bump": ({ taskId }, call) => changeOnce(services, call, findTask(services, taskId), bump),
  "task.budget"({ taskId, ...given }, call) {
    const found = findTask(services, taskId);
    const budget = wantedBudget(call, given, found.budget.own);
    if (budget !== undefined) {
      call.once(() =>
        transact(services, (transaction) => {
          transaction.apply(found.id, (change) => setBudget(change, budget));
          applyBudget(transaction, [found.id], budget);
        }),
      );
    }
    const task = findTask(services, found.id);
    return { ...answerFor(task, budgetAdvice(task)), spent: task.budget.spent };
  },
});
