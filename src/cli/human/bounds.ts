// Budgets and the line, on a person's terminal.
import { formatCost } from "../../contract/outcomes.ts";
import type { Budget, Spent } from "../../contract/views.ts";
import { headline } from "./task.ts";
import { table } from "./text.ts";
import type { Views } from "./types.ts";

const count = (amount: number): string => amount.toLocaleString("en-US", { maximumFractionDigits: 2 });

function spendingTable(budget: Budget | null | undefined, spent: Spent | undefined): string {
  const { maxCost, maxTokens, maxMinutes } = budget ?? {};
  const { cost = 0, tokens = 0, minutes = 0 } = spent ?? {};
  return table(
    ["", "SPENT", "BOUND"],
    [
      ["cost", cost || maxCost ? formatCost(cost) : "not reported", maxCost ? formatCost(maxCost) : "none"],
      ["tokens", count(tokens), maxTokens ? count(maxTokens) : "none"],
      ["minutes", minutes || maxMinutes ? count(minutes) : "not counted", maxMinutes ? count(maxMinutes) : "none"],
    ],
  );
}

export const boundViews: Views = {
  "task.budget": (task) => `${headline(task)}\n${spendingTable(task.budget, task.spent)}`,
  "fleet.budget": ({ run }) => spendingTable(run.budget, run.spent),
};
