// What happened while nobody watched, and bringing back what was cut off.

import * as z from "zod";
import * as views from "../views.ts";
import { nothing, type Operation } from "./define.ts";
import { field, flag, nonBlank, positional } from "./fields.ts";

const text = z.string();
const optionalText = text.nullable();

const spending = z.object({
  seconds: z.number().describe("Working time"),
  tokens: z.number().nullable(),
  costUsd: z.number().nullable().describe("Null if no agent reported one"),
});

const standing = z.object({
  id: text,
  name: text,
  outcome: views.outcome,
  detail: optionalText.describe("What it waits for, or what went wrong"),
  detailFacts: views.facts,
});

const work = standing.extend({
  answer: text.describe("The start of its last answer"),
  changes: z
    .object({ files: z.int(), additions: z.int(), deletions: z.int() })
    .nullable()
    .describe("By the turns of this period; null where no checkpoint shows them"),
  hasChanges: z.boolean().nullable().describe("Null without a branch of its own, as is `landed`"),
  landed: z.boolean().nullable(),
  ...spending.shape,
});

const taskEntry = work.extend({
  agentType: text,
  parentMasterId: optionalText,
  fleetRunId: optionalText,
  queuePosition: views.snapshot.shape.queuePosition,
  verification: views.verification.pick({ status: true, command: true, problem: true }).nullable(),
});

const need = standing.extend({ kind: z.enum(["task", "run", "autorun"]), next: text.describe("A command to run") });

const digest = z.object({
  since: text,
  needsPerson: z.array(need).describe("Whatever still waits is here, however old"),
  tasks: z.array(taskEntry).describe("Oldest first, with children and Fleet nodes"),
  runs: z.array(work).describe("Fleet runs, each with the sums of its tasks"),
  totals: z.array(spending.extend({ agentType: text, tasks: z.int() })),
});

const loss = z.object({
  kind: z.enum(["task", "run"]),
  id: text,
  name: text,
  lost: z
    .enum(["turn", "start", "queue", "wait", "command", "nodes"])
    .describe("`wait` is for a quota's reset, an Ask's answer or a child"),
  queued: z.int().describe("The messages in its queue"),
  nodes: z.array(text),
  resumed: z.boolean(),
  problem: optionalText.describe("Why it is not, or would not be, resumed"),
  problemFacts: views.facts,
});

export type Spending = z.infer<typeof spending>;
export type DigestWork = z.infer<typeof work>;
export type DigestTask = z.infer<typeof taskEntry>;
export type Need = z.infer<typeof need>;
export type Digest = z.infer<typeof digest>;
export type Loss = z.infer<typeof loss>;

export const morning = {
  digest: {
    summary: "Say what needs a person, and what each task and Fleet run has done and cost",
    example: "digest --since 12h",
    input: z.strictObject({
      since: field(nonBlank.default("12h"), "How far to look back: 90m, 2d, or a date and time", {
        value: "WHEN",
      }),
    }),
    output: digest,
    usesEnvironment: true,
  },
  recover: {
    summary: "List the work that a reboot or a crash cut off, and resume it",
    example: "recover --all",
    input: z.strictObject({
      ids: positional(z.array(nonBlank).optional(), "Resume only these tasks or Fleet runs", "ID"),
      all: flag("Resume all of it"),
    }),
    output: z.object({ cutOff: z.array(loss), ...views.warned }),
    changes: true,
    usesEnvironment: true,
  },
  "recover.list": {
    summary: "List what was cut off, without the event that a change would raise",
    input: nothing,
    output: z.object({ cutOff: z.array(loss) }),
    routeOnly: true,
  },
} as const satisfies Record<string, Operation>;
