import * as z from "zod";
import * as views from "../views.ts";
import { field, flag, type Operation, oneTask } from "./define.ts";

const positive = (example: string): z.ZodNumber => {
  const advice = `must be a number above 0, such as ${example}`;
  return z.number(advice).positive(advice);
};

/** A budget, as `task create`, `task budget`, `fleet run` and a Fleet file take it. */
export const budgetFields = {
  maxCost: field(positive("2.50").optional(), "Stop when the work, with that of its descendants, has cost this much", {
    value: "USD",
  }),
  maxTokens: field(positive("500000").optional(), "The same for tokens, in and out", { value: "N" }),
  maxMinutes: field(positive("30").optional(), "The same for working time", { value: "N" }),
};

export const budgetChanges = { ...budgetFields, clear: flag("Remove the budget") };

export const bounds = {
  "task.bump": {
    summary: "Move a turn that waits for a place to the front of the line",
    example: "task bump 3f2a9c1e",
    input: oneTask,
    output: views.taskAnswer,
    changes: true,
    tool: true,
  },
  "task.budget": {
    summary: "Read what a task and its descendants have spent, or change their budget",
    example: "task budget 3f2a9c1e --max-cost 10",
    input: oneTask.extend(budgetChanges),
    output: views.taskAnswer.extend({ spent: views.spent }),
    changes: true,
    tool: true,
  },
} as const satisfies Record<string, Operation>;
