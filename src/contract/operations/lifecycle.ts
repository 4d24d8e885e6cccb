import * as z from "zod";
import * as views from "../views.ts";
import { displayName, field, flag, nonBlank, type Operation, oneTask, word } from "./define.ts";

const changesTask = { input: oneTask, output: views.taskAnswer, changes: true, tool: true } as const;

const cleanedUp = views.taskAnswer.extend({
  rescueRef: z.string().optional().describe("A git ref that keeps the worktree's work that is on no branch"),
  landed: z.boolean().optional().describe("For a worktree: nothing was uncommitted, and its branch is in its target"),
});

const rescueRefs = z.record(z.string(), z.string());

const newValue = (description: string, value: string): z.ZodOptional<z.ZodString> =>
  field(nonBlank.optional(), description, { positional: true, value });

export const lifecycle = {
  "task.approval-mode": {
    ...changesTask,
    summary: "Read or set what a task may do without asking",
    example: "task approval-mode 3f2a9c1e accept-edits",
    input: oneTask.extend({
      mode: field(views.approvalMode.optional(), "The new mode", { positional: true, value: "MODE" }),
    }),
  },
  "task.model": {
    ...changesTask,
    summary: "Read or set a task's model and effort",
    example: "task model 3f2a9c1e opus --effort high",
    input: oneTask.extend({ model: newValue("The new model", "MODEL"), effort: word("The new effort", "EFFORT") }),
  },
  "task.account": {
    ...changesTask,
    summary: "Read a task's account, or move its conversation to another between turns",
    example: "task account 3f2a9c1e work",
    input: oneTask.extend({ account: newValue("auto, default or an account's name", "ACCOUNT") }),
    output: views.taskAnswer.extend({ isAutoAccount: z.boolean() }),
  },
  "task.agent": {
    ...changesTask,
    summary: "Read a task's agent, or hand the conversation to another from the next turn",
    example: "task agent 3f2a9c1e codex",
    input: oneTask.extend({ agentType: newValue("The next agent", "AGENT") }),
    output: views.taskAnswer.extend({ plannedAgentType: z.string().nullable() }),
  },
  "task.project": {
    ...changesTask,
    summary: "Read a task's project, or move it and its descendants to another",
    example: "task project 3f2a9c1e Shop",
    input: oneTask.extend({
      project: newValue("The project's id or name", "PROJECT"),
      none: flag("Move them to no project"),
    }),
    output: views.taskAnswer.extend({ project: views.project.nullable(), movedTaskIds: z.array(z.string()) }),
  },
  "task.pin": { ...changesTask, summary: "Pin a task", example: "task pin 3f2a9c1e" },
  "task.unpin": { ...changesTask, summary: "Unpin a task", example: "task unpin 3f2a9c1e" },
  "task.rename": {
    ...changesTask,
    summary: "Rename a task",
    example: 'task rename 3f2a9c1e --name "Release notes"',
    input: oneTask.extend({ name: field(displayName, "The new name", { value: "NAME" }) }),
  },
  "task.resume": {
    ...changesTask,
    summary: "Start a stopped or completed task again, with its history",
    example: "task resume 3f2a9c1e",
    input: oneTask.extend({ freshSession: flag("Give the agent no memory of the conversation") }),
    usesEnvironment: true,
  },
  "task.reconnect": {
    ...changesTask,
    summary: "Attach to a task's agent again, restarting it if it no longer answers",
    example: "task reconnect 3f2a9c1e",
  },
  "task.complete": {
    ...changesTask,
    summary: "Close a task: end its processes and remove its worktree",
    example: "task complete 3f2a9c1e",
    input: oneTask.extend({
      keepWorktree: flag("Leave the worktree in place"),
      recursive: flag("Also close its descendants"),
    }),
    output: cleanedUp.extend({ completedTaskIds: z.array(z.string()).optional(), rescueRefs: rescueRefs.optional() }),
  },
  "task.remove": {
    ...changesTask,
    summary: "Close a task and delete it, with its history, media and temporary folder",
    example: "task remove 3f2a9c1e",
    input: oneTask.extend({
      childrenOnly: flag("Remove every descendant, and keep the task"),
      keepWorktree: flag("Leave worktrees in place"),
    }),
    output: cleanedUp.extend({ removedTaskIds: z.array(z.string()), rescueRefs }),
  },
} as const satisfies Record<string, Operation>;
