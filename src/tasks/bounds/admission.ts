// Whether the limits on families and budgets allow a new task.

import { agentWithId, requireAbility, TERMINAL } from "../../agents/table.ts";
import { CockpitError } from "../../contract/errors.ts";
import { callingTask, type Requester } from "../../contract/handler.ts";
import { errorFor } from "../../contract/sentences/index.ts";
import type { BudgetKind, UiMode } from "../../contract/views.ts";
import { adviceOn, boundsOf } from "../../core/task/budget.ts";
import type { Blueprint } from "../../core/task/lifecycle.ts";
import { refuseSpentBudget } from "../../core/task/refusals.ts";
import type { TaskAgent, TaskId } from "../../core/task/task.ts";
import { type Context, findTask } from "../context.ts";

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
