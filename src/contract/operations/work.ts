import * as z from "zod";
import { limits } from "../limits.ts";
import * as views from "../views.ts";
import { field, flag, nonBlank, type Operation, oneTask, word } from "./define.ts";

const turn = z.object({
  turn: z.int(),
  prompt: z.string().describe("Its start"),
  files: z.array(views.changedFile).describe(`The first ${limits.filesListedPerTurn} that it changed`),
  fileCount: z.int(),
  additions: z.int(),
  deletions: z.int(),
  usage: views.usage.nullable(),
  hasCheckpoint: z.boolean().describe("If false, what it changed is not known"),
  isRunning: z.boolean(),
  rewound: z.boolean().describe("Its files, its conversation or both were taken back"),
  rewoundParts: z.array(z.enum(["files", "conversation"])),
  warning: z.string().optional(),
});

export type TurnView = z.infer<typeof turn>;

export const work = {
  "task.turns": {
    summary: "List a task's turns, each with the files that it changed",
    example: "task turns 3f2a9c1e",
    input: oneTask,
    output: z.object({ taskId: z.string(), turns: z.array(turn), canUndoRewind: z.boolean() }),
    usesEnvironment: true,
    tool: true,
  },
  "task.diff": {
    summary: "Show what a task has changed, committed and untracked files too",
    example: "task diff 3f2a9c1e --stat",
    input: oneTask.extend({
      stat: flag("Give a summary in place of the patch"),
      turn: field(
        z.union([z.string().regex(/^([1-9]\d*|last)$/, "must be a turn's number, or last"), z.int().min(1)]).optional(),
        "Only what that turn changed: its number, or last",
        { value: "N" },
      ),
      uncommitted: flag("Only what `task commit` would commit"),
      path: field(
        z.array(nonBlank.refine((text) => !text.includes("\0"), "must not hold a NUL character")).optional(),
        "Only this file or folder, named from the repository's top",
        { value: "PATH" },
      ),
    }),
    output: z.object({
      taskId: z.string(),
      baseCommit: z.string().nullable(),
      tree: z.string().describe("Names exactly these contents, for `task commit --expect`"),
      files: z.array(views.changedFile),
      leftOut: z.array(views.leftOut),
      diff: z.string(),
      warning: z.string().optional(),
    }),
    usesEnvironment: true,
    tool: true,
  },
  "task.commit": {
    summary: "Commit a task's changes",
    example: 'task commit 3f2a9c1e --message "Fix the login form"',
    input: oneTask.extend({
      message: word("The commit message; by default the task's name", "TEXT"),
      expect: word("Refuse unless the files are still those of this `tree` from `task diff`", "TREE"),
    }),
    output: views.taskAnswer.extend({ branch: z.string().nullable(), commit: z.string(), committed: z.boolean() }),
    changes: true,
    usesEnvironment: true,
    tool: true,
  },
  "task.rewind": {
    summary: "Take a task's files, branch and conversation back to the end of a turn",
    example: "task rewind 3f2a9c1e --to 2",
    input: oneTask.extend({
      to: field(z.int().min(0).optional(), "The last turn to keep; 0 is the task's start", { value: "N" }),
      undo: flag("Take the last rewind back"),
      beforeRewind: field(z.int().min(1).optional(), "Go to how things stood just before the rewind with this number", {
        value: "N",
      }),
      only: field(z.enum(["files", "conversation"]).optional(), "Leave the other as it is"),
      dryRun: flag("Say what would change, and change nothing"),
    }),
    output: views.taskAnswer.extend({
      rewindNumber: z.int().nullable().describe("For --before-rewind; null in a dry run"),
      parts: z.array(z.enum(["files", "conversation"])),
      rewoundTurns: z.array(z.int()).describe("The turns that this takes back"),
      restoredTurns: z.array(z.int()).describe("The rewound turns that this brings back"),
      files: z.array(views.changedFile).describe("What this does to the files"),
      branchMove: z
        .object({ branch: z.string().nullable(), from: z.string().nullable(), to: z.string().nullable() })
        .nullable(),
    }),
    changes: true,
    usesEnvironment: true,
    tool: true,
  },
} as const satisfies Record<string, Operation>;
