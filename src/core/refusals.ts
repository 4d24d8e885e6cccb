import { raiseCommand } from "../contract/budgets.ts";
import { CockpitError } from "../contract/errors.ts";
import type { BudgetKind, BudgetOwner } from "../contract/views.ts";
import { hasFailedToStart, isBusy, isHeld, type Task } from "./task.ts";

export const wrongState = (task: Task, problem: string, next: string): CockpitError =>
  new CockpitError("invalid_task_state", `Task ${task.id} ${problem}. Run \`cockpit task ${next} ${task.id}\`.`);

export function refuseFailedStart(task: Task): void {
  if (hasFailedToStart(task)) throw wrongState(task, "could not start", "retry-start");
}

export function refuseCompleted(task: Task): void {
  if (task.phase.kind === "completed") throw wrongState(task, "is completed", "resume");
}

/** Refuses a task with no process, unless a message would start one. */
export function refuseUnreachable(task: Task): void {
  refuseCompleted(task);
  refuseFailedStart(task);
  if (task.process.kind === "gone") throw wrongState(task, "has lost its process", "resume");
}

export const describeSpentBudget = (kind: BudgetKind, owner: BudgetOwner): string =>
  `The budget for ${kind} is spent. A person can raise it with \`${raiseCommand(kind, owner)}\`.`;

export const budgetAdvice = ({ budgetReached, budgetOwner }: Task): string | undefined =>
  budgetReached && budgetOwner && describeSpentBudget(budgetReached, budgetOwner);

export function refuseSpentBudget(task: Task): void {
  const advice = budgetAdvice(task);
  if (advice) throw new CockpitError("budget_reached", advice);
}

export function refuseHeld(task: Task): void {
  if (!isHeld(task)) return;
  throw new CockpitError(
    "task_turn_in_flight",
    `Task ${task.id} is being landed or updated. Wait for that, or run \`cockpit task cancel ${task.id}\`.`,
  );
}

export function refuseBusy(task: Task): void {
  refuseHeld(task);
  if (!isBusy(task)) return;
  throw new CockpitError(
    "task_turn_in_flight",
    `Task ${task.id} is in a turn. Wait for its end, answer what it asks, or run \`cockpit task cancel ${task.id}\`.`,
  );
}
