// The tools as they are listed. The build runs this, so that a server needs no schema library.
import type { Tool } from "@modelcontextprotocol/sdk/types.js";
import * as z from "zod";
import { type Command, wholeInputOf } from "../contract/manifest.ts";
import { operations } from "../contract/operations/index.ts";
import { ANY_TOOL, HELP_TOOL, QUESTION_TOOL, SEE_HELP, toolNameOf } from "../contract/tool-names.ts";

export type ToolSetName = "all" | "tasks" | "question";

const START = [
  "instruction",
  "name",
  "directory",
  "worktree",
  "agentType",
  "model",
  "approvalMode",
  "verify",
  "outputSchema",
];

/**
 * The tools that a task is shown, each with the fields that are listed. It takes its other fields too. The model reads
 * the list with every request, so each byte counts.
 */
const TASK_TOOLS: Record<string, string[]> = {
  task_create: [...START, "notifyParent"],
  task_run: [...START, "timeout"],
  task_wait: ["taskId", "children", "results", "since", "timeout"],
  task_send: ["taskId", "text", "outputSchema", "wait", "timeout"],
  task_approve: ["taskId", "request", "scope"],
  task_deny: ["taskId", "request"],
  task_answer: ["taskId", "request", "text"],
  task_cancel: ["taskId"],
  task_list: ["parent", "status"],
  task_get: ["taskId"],
  task_diff: ["taskId", "stat", "path"],
  task_land: ["taskId", "complete", "timeout"],
  task_complete: ["taskId"],
  ask: ["summary", "choices", "multiple", "media"],
  display: ["text", "title"],
  fleet_output: ["json"],
};

/** `--check` only sets an exit status, which a tool does not have. */
function shapeOf({ name }: Command): z.ZodObject["shape"] {
  const { check: _check, ...shape } = wholeInputOf(operations[name]).shape;
  return shape;
}

function inputSchemaOf(schema: z.ZodObject): Tool["inputSchema"] {
  const { $schema: _dialect, ...inputSchema } = z.toJSONSchema(schema, {
    io: "input",
    override: ({ jsonSchema }) => {
      delete jsonSchema.cli;
      // A relative path is resolved before it is checked.
      delete jsonSchema.pattern;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    },
  });
  return inputSchema as Tool["inputSchema"];
}

/** A tool that changes anything passes through the agent's own approval, like a command. */
const annotationsFor = (changes = false): Tool["annotations"] => ({
  readOnlyHint: !changes,
  destructiveHint: changes,
});

const toTool = (command: Command): Tool => ({
  name: toolNameOf(command),
  description: `${command.summary}. The same as \`cockpit ${command.name.replaceAll(".", " ")}\`.`,
  inputSchema: inputSchemaOf(z.strictObject(shapeOf(command))),
  annotations: annotationsFor(command.changes),
});

function taskTool(commands: Command[], name: string, fields: string[]): Tool {
  const command = commands.find((candidate) => toolNameOf(candidate) === name);
  if (!command) throw new Error(`No operation is the tool ${name}`);
  const shape = shapeOf(command);
  const listed = z.strictObject(Object.fromEntries(fields.map((field) => [field, shape[field]])));
  return { ...toTool(command), description: command.summary, inputSchema: inputSchemaOf(listed) };
}

const anyTool: Tool = {
  name: ANY_TOOL,
  description: `Run any Cockpit tool by name, with its full answer: browser, Fleets, rewinds and more. ${SEE_HELP}`,
  inputSchema: inputSchemaOf(z.strictObject({ name: z.string(), arguments: z.looseObject({}).optional() })),
  annotations: annotationsFor(true),
};

const helpTool: Tool = {
  name: HELP_TOOL,
  description: `List the tools that ${ANY_TOOL} runs, or with a name give all of that tool's arguments.`,
  inputSchema: inputSchemaOf(z.strictObject({ name: z.string().optional() })),
  annotations: annotationsFor(false),
};

const option = z.object({ label: z.string(), description: z.string().optional() });
const question = z.object({ question: z.string(), options: z.array(option), multiSelect: z.boolean().optional() });

const questionTool: Tool = {
  name: QUESTION_TOOL,
  description: "Ask the user one or more questions, each with options, and wait for the answers.",
  inputSchema: inputSchemaOf(z.object({ questions: z.array(question).min(1) })),
};

export function buildToolLists(commands: Command[]): Record<ToolSetName, Tool[]> {
  const offered = commands.filter(({ tool }) => tool);
  const forTasks = Object.entries(TASK_TOOLS).map(([name, fields]) => taskTool(offered, name, fields));
  return { all: offered.map(toTool), tasks: [...forTasks, anyTool, helpTool], question: [questionTool] };
}
