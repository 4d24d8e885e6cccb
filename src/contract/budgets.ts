// When a budget counts as spent.
import type { Budget, BudgetKind, BudgetOwner, Spent } from "./views.ts";

export const boundNames = { cost: "maxCost", tokens: "maxTokens", minutes: "maxMinutes" } as const;
export const budgetKinds = Object.keys(boundNames) as BudgetKind[];

export const reachedBoundOf = ({ budget, spent }: { budget: Budget | null; spent: Spent }): BudgetKind | undefined =>
  budgetKinds.find((kind) => spent[kind] >= (budget?.[boundNames[kind]] ?? Number.POSITIVE_INFINITY));

export const raiseCommand = (kind: BudgetKind, owner: BudgetOwner): string =>
  `cockpit ${owner.kind} budget ${owner.id} --max-${kind} ${kind === "cost" ? "USD" : "N"}`;
