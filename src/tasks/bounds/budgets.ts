// Counts what a task spends against its own budget, its ancestors' and its Fleet run's.
import { reachedBoundOf } from "../../contract/limits.ts";
import type { Spent } from "../../contract/views.ts";
import { type Allowance, addSpent, applyBudgets, spend } from "../../core/task/budget.ts";
import { isTerminal, type Task, type TaskId } from "../../core/task/task.ts";
import type { Transaction } from "../context.ts";

/** The task and then its ancestors. */
function lineageOf(transaction: Transaction, taskId: TaskId): Task[] {
  const task = transaction.task(taskId);
  return [task, ...(task.parentId ? lineageOf(transaction, task.parentId) : [])];
}

const allowanceOf = (task: Task): Allowance => ({
  budget: task.budget.own ?? null,
  spent: task.budget.spent,
  owner: { kind: "task", id: task.id },
});

const hasRunOut = (before: Allowance, spent: Spent): boolean =>
  reachedBoundOf(before) !== reachedBoundOf({ ...before, spent });

/** The budgets that a task works under, its own first. */
function allowancesOver(transaction: Transaction, taskId: TaskId): Allowance[] {
  const { fleetBudgets } = transaction.context;
  return lineageOf(transaction, taskId).flatMap((task) => {
    const ofRun = task.fleetRunId && fleetBudgets.allowanceOf(task.fleetRunId);
    return ofRun ? [allowanceOf(task), ofRun] : [allowanceOf(task)];
  });
}

/** Called whenever the budgets over these tasks and their descendants may have changed. A terminal spends nothing. */
export function reviewBudgets(transaction: Transaction, taskIds: TaskId[]): void {
  const { tasks } = transaction.context.records;
  for (const id of taskIds.flatMap((top) => [top, ...tasks.descendantIds(top)])) {
    const task = transaction.peek(id);
    if (!task || task.phase.kind === "completed" || isTerminal(task)) continue;
    const allowances = allowancesOver(transaction, id);
    if (!task.budget.bounds && !allowances.some(({ budget }) => budget)) continue;
    transaction.apply(id, (change) => applyBudgets(change, allowances));
  }
}

/** Each ancestor keeps its own total, so what a removed child spent still counts. */
export function charge(transaction: Transaction, taskId: TaskId, amount: Partial<Spent>): void {
  const { fleetBudgets, records } = transaction.context;
  const affected: TaskId[] = [];
  for (const task of lineageOf(transaction, taskId)) {
    transaction.apply(task.id, (change) => spend(change, amount));
    if (hasRunOut(allowanceOf(task), transaction.task(task.id).budget.spent)) affected.push(task.id);
    const ofRun = task.fleetRunId && fleetBudgets.allowanceOf(task.fleetRunId);
    if (!task.fleetRunId || !ofRun) continue;
    const spentByRun = addSpent(ofRun.spent, amount);
    fleetBudgets.saveSpent(task.fleetRunId, spentByRun);
    if (hasRunOut(ofRun, spentByRun)) affected.push(...records.tasks.idsOfFleetRun(task.fleetRunId));
  }
  reviewBudgets(transaction, affected);
}
