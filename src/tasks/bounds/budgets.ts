// Counts what a task spends against its own budget, its ancestors' and its Fleet run's, and admits new tasks within them.
import { agentWithId, requireAbility, TERMINAL } from "../../agents/table.ts";
import { CockpitError } from "../../contract/errors.ts";
import { callingTask, type Requester } from "../../contract/handler.ts";
import { reachedBoundOf } from "../../contract/limits.ts";
import { errorFor } from "../../contract/sentences/index.ts";
import type { BudgetKind, Spent, UiMode } from "../../contract/views.ts";
import { type Allowance, addSpent, adviceOn, applyBudgets, boundsOf, spend } from "../../core/task/budget.ts";
import type { Blueprint } from "../../core/task/lifecycle.ts";
import { refuseSpentBudget } from "../../core/task/refusals.ts";
import { isTerminal, type Task, type TaskAgent, type TaskId } from "../../core/task/task.ts";
import { type Context, findTask, type Transaction } from "../context.ts";

const limitReached = (problem: string, advice: string): CockpitError =>
  new CockpitError("limit_reached", `${problem} ${advice}`);

function checkFamily({ records: { tasks }, settings }: Context, lineage: TaskId[]): void {
  const [parentId] = lineage;
  const top = lineage.at(-1);
  if (!top) return;
  const depth = settings.get("limits.depth");
  if (depth !== null && lineage.length > depth) {
    throw errorFor("limit_reached", "too_deep", { taskId: parentId ?? top, count: lineage.length, limit: depth });
  }
  const most = settings.get("limits.openDescendants");
  if (most !== null && tasks.listOpen({ ids: tasks.descendantIds(top) }).length >= most) {
    throw errorFor("limit_reached", "too_many_descendants", { task: top, limit: most });
  }
}

/** A bound that could never be noticed is refused. */
export function requireCountable(agentType: string, uiMode: UiMode, bounds: BudgetKind[]): void {
  if (bounds.length > 0 && uiMode === "terminal") {
    throw errorFor("unsupported", "terminal_has_no_budget", { name: agentWithId(agentType).name });
  }
  if (bounds.includes("cost")) requireAbility(agentType, "cost");
}

/** For work that would be nobody's descendant, and so would escape the caller's budget. */
export function refuseUnderBudget({ records }: Context, requester: Requester, action: string): void {
  const caller = records.tasks.get(callingTask(requester) ?? "");
  if (caller?.budget.bounds?.length)
    throw limitReached(`Task ${caller.id} works under a budget, so it cannot ${action}.`, "Ask the user.");
}

type Newcomer = Pick<Blueprint, "parentId" | "createdByTaskId" | "fleetRunId" | "budget"> & {
  agent: Pick<TaskAgent, "type" | "uiMode">;
};

/** Called before a creation's slow steps, and again in its transaction, as others may have been made meanwhile. */
export function checkAdmission(context: Context, newcomer: Newcomer): void {
  const { parentId, createdByTaskId, fleetRunId, budget } = newcomer;
  const { type: agentType, uiMode } = newcomer.agent;
  const lineage = parentId ? context.records.tasks.lineageIds(parentId) : [];
  checkFamily(context, lineage);
  const creator = createdByTaskId ? context.records.tasks.get(createdByTaskId) : undefined;
  if (creator?.budget.bounds?.length && !lineage.includes(creator.id)) {
    throw limitReached(
      `Task ${creator.id} works under a budget, so the tasks that it makes must be its descendants.`,
      "Leave --top-level and --parent-task-id out.",
    );
  }
  const own = boundsOf([budget]);
  if (agentType === TERMINAL) return requireCountable(agentType, uiMode, own);
  const parent = parentId ? findTask(context, parentId) : undefined;
  if (parent) refuseSpentBudget(parent);
  const ofRun = fleetRunId ? context.fleetBudgets.allowanceOf(fleetRunId) : undefined;
  const advice = adviceOn(ofRun);
  if (advice) throw new CockpitError("budget_reached", advice);
  requireCountable(agentType, uiMode, [...own, ...(parent?.budget.bounds ?? []), ...boundsOf([ofRun?.budget])]);
}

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
