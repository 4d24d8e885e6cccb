import * as z from "zod";
import * as views from "../views.ts";
import { changesTask, oneTask, withDefaults } from "./define.ts";
import { displayName, field, flag, nonBlank, positional, word } from "./fields.ts";

const cleanedUp = views.taskAnswer.extend({
  rescueRef: z.string().optional().describe("A git ref that keeps the worktree's work that is on no branch"),
  hasChanges: z.boolean().optional().describe("For a worktree"),
  landed: z.boolean().optional().describe("For a worktree: it has a change, and its target holds that now"),
});

const rescueRefs = z.record(z.string(), z.string());

const kept = z.array(views.kept).describe("For each of those worktrees that left files");

const newValue = (description: string, value: string): z.ZodOptional<z.ZodString> =>
  positional(nonBlank.optional(), description, value);

export const lifecycle = withDefaults(changesTask, {
  "task.approval-mode": {
    summary: "Read or set what a task may do without asking",
    example: "task approval-mode 3f2a9c1e accept-edits",
    input: oneTask.extend({ mode: positional(views.approvalMode.optional(), "The new mode", "MODE") }),
  },
  "task.model": {
    summary: "Read or set a task's model and effort",
    example: "task model 3f2a9c1e opus --effort high",
    input: oneTask.extend({ model: newValue("The new model", "MODEL"), effort: word("The new effort", "EFFORT") }),
  },
  "task.account": {
    summary: "Read a task's account, or move its conversation to another between turns",
    example: "task account 3f2a9c1e work",
    input: oneTask.extend({ account: newValue("auto, default or an account's name", "ACCOUNT") }),
    output: views.taskAnswer.extend({ isAutoAccount: z.boolean() }),
  },
  "task.agent": {
    summary: "Read a task's agent, or hand the conversation to another from the next turn",
    example: "task agent 3f2a9c1e codex",
    input: oneTask.extend({ agentType: newValue("The next agent", "AGENT") }),
    output: views.taskAnswer.extend({ plannedAgentType: z.string().nullable() }),
  },
  "task.project": {
    summary: "Read a task's project, or move it and its descendants to another",
    example: "task project 3f2a9c1e Shop",
    input: oneTask.extend({
      project: newValue("The project's id or name", "PROJECT"),
      none: flag("Move them to no project"),
    }),
    output: views.taskAnswer.extend({ project: views.project.nullable(), movedTaskIds: z.array(z.string()) }),
  },
  "task.pin": { summary: "Pin a task" },
  "task.unpin": { summary: "Unpin a task" },
  "task.rename": {
    summary: "Rename a task",
    example: 'task rename 3f2a9c1e --name "Release notes"',
    input: oneTask.extend({ name: field(displayName, "The new name", { value: "NAME" }) }),
  },
  "task.resume": {
    summary: "Start a stopped or completed task again, with its history",
    input: oneTask.extend({ freshSession: flag("Give the agent no memory of the conversation") }),
    usesEnvironment: true,
  },
  "task.reconnect": { summary: "Attach to a task's agent again, restarting it if it no longer answers" },
  "task.complete": {
    summary: "Close a task: end its processes and remove its worktree",
    input: oneTask.extend({
      keepWorktree: flag("Leave the worktree in place"),
      recursive: flag("Also close its descendants"),
    }),
    output: cleanedUp.extend({
      completedTaskIds: z.array(z.string()).optional(),
      rescueRefs: rescueRefs.optional(),
      kept: kept.optional(),
    }),
  },
  "task.remove": {
    summary: "Close a task and delete it, with its history, media and temporary folder",
    input: oneTask.extend({
      childrenOnly: flag("Remove every descendant, and keep the task"),
      keepWorktree: flag("Leave worktrees in place"),
    }),
    output: cleanedUp.extend({ removedTaskIds: z.array(z.string()), rescueRefs, kept }),
  },
});
