import * as z from "zod";
import * as views from "../views.ts";
import { check, type Operation, timeout } from "./define.ts";
import { field, flag, nonBlank, positional, word } from "./fields.ts";

export const taskIds = z.union([z.array(nonBlank).min(1), nonBlank]);

export const waited = views.taskAnswer.extend({
  report: views.report.nullable(),
  timeout: z.boolean(),
  since: z.string().optional().describe("With several tasks, the --since for the next wait"),
  dropped: z.literal(true).optional().describe("The awaited message was cleared from the queue"),
});

export const result = views.report.extend({
  name: z.string(),
  turnRequests: z.array(views.turnRequest).describe("What it waits to have decided"),
  outcome: views.outcome.optional().describe("The task's, if this is its latest report"),
  hasPendingAsk: z.boolean(),
  exitCode: z.int().nullable(),
});

export const results = z.object({
  reports: z.array(result).describe("One for each task that has a result or needs a decision, in the tasks' order"),
  unreported: z.array(z.string()).describe("The ids of the other tasks"),
  timeout: z.boolean(),
});

export type Waited = z.infer<typeof waited>;
export type Result = z.infer<typeof result>;
export type Results = z.infer<typeof results>;

export const waiting = {
  "task.wait": {
    summary: "Wait for the next report of one or more tasks, or for the results of all",
    example: "task wait 3f2a9c1e --since 1",
    input: z.strictObject({
      taskId: positional(taskIds.optional(), "One or more task ids", "ID"),
      since: field(
        z
          .union([z.string().regex(/^\d+(,\d+)*$/, "must be report numbers, such as 3 or 3,0,1"), z.int().min(0)])
          .optional(),
        "The last report already seen, one number for each task",
        { value: "SEQ" },
      ),
      messageId: word("Wait for the outcome of this sent message instead", "ID"),
      results: flag("Wait until each task has a result or needs a decision, and give all of those as `reports`"),
      children: flag("Wait for the calling task's children, except those closed with `task complete`"),
      timeout,
    }),
    clientInput: z.strictObject({ check }),
    output: z.union([waited, results]),
    tool: true,
  },
} as const satisfies Record<string, Operation>;
