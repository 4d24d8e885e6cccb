// What tasks use, as a person reads it: their budgets, and the disk.

import type { Output } from "../../contract/operations/index.ts";
import type { Storage } from "../../contract/operations/storage.ts";
import { formatCost } from "../../contract/outcomes.ts";
import type { Budget, Spent } from "../../contract/views.ts";
import { formatBytes } from "../../helpers/bytes.ts";
import { headline } from "./task.ts";
import { counted, oneLine, paint, plain, table, type Views } from "./text.ts";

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

function describeStorage({ home, bytes, parts, tasks, largestTasks }: Storage): string {
  const partRows = parts.map((part) => [part.name, formatBytes(part.bytes)]);
  const taskRows = largestTasks.map((task) => [task.id, formatBytes(task.bytes), task.status, task.name]);
  return [
    `${formatBytes(bytes)} for ${tasks.open} open and ${counted(tasks.completed, "completed task")}. The home is ${plain(home)}.`,
    table(["PART", "SIZE"], partRows),
    ...(taskRows.length > 0 ? [table(["TASK", "FILES", "STATUS", "NAME"], taskRows)] : []),
    ...(tasks.completed > 0 ? [paint("dim", "Next: cockpit prune --older-than 30d --dry-run")] : []),
  ].join("\n\n");
}

function describePruning({ dryRun, removed, skipped }: Output<"prune">): string {
  if (removed.length + skipped.length === 0) return "No completed task is that old.";
  const rows = removed.map(({ id, name, bytes, branch }) => [id, formatBytes(bytes), branch ?? "", name]);
  const reasons = skipped.map(({ id, name, detail }) => `  ${id}  ${oneLine(name)}\n    ${oneLine(detail)}`);
  const branches = removed.filter(({ branch }) => branch).length;
  const size = formatBytes(removed.reduce((sum, { bytes }) => sum + bytes, 0));
  const what = `${counted(removed.length, "task")}, with ${size} of files and ${counted(branches, "merged branch", "merged branches")}`;
  return [
    ...(rows.length > 0 ? [table(["TASK", "FILES", "BRANCH", "NAME"], rows)] : []),
    ...(reasons.length > 0 ? [[paint("bold", "Kept"), ...reasons].join("\n")] : []),
    dryRun ? `Nothing was changed. Without --dry-run, this removes ${what}.` : `Removed ${what}.`,
  ].join("\n\n");
}

export const resourceViews: Views = {
  "task.budget": (task) => `${headline(task)}\n${spendingTable(task.budget, task.spent)}`,
  "fleet.budget": ({ run }) => spendingTable(run.budget, run.spent),
  storage: describeStorage,
  prune: describePruning,
};
