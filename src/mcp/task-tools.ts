// The small set of tools that a task is given. The model reads the list with every request, so each byte counts.
import type { Tool } from "@modelcontextprotocol/sdk/types.js";
import * as z from "zod";
import { toolGuide } from "../contract/guide.ts";
import type { Command } from "../contract/manifest.ts";
import { ANY_TOOL, toolNameOf } from "../contract/tool-names.ts";
import { checkValue } from "../contract/validate.ts";
import type { Success } from "../contract/wire.ts";
import { annotationsFor, commandOfTool, inputSchemaOf, schemaOf, type ToolSet, toTool } from "./tools.ts";

const HELP_TOOL = "tool_help";
const SEE_HELP = `${HELP_TOOL} lists them.`;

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

/** The listed tools, each with the fields that are listed. It takes its other fields too. */
const LISTED: Record<string, string[]> = {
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

const anyToolInput = z.strictObject({ name: z.string(), arguments: z.looseObject({}).optional() });
const helpInput = z.strictObject({ name: z.string().optional() });

const ownTools = (): Tool[] => [
  {
    name: ANY_TOOL,
    description: `Run any Cockpit tool by name, with its full answer: browser, Fleets, rewinds and more. ${SEE_HELP}`,
    inputSchema: inputSchemaOf(anyToolInput),
    annotations: annotationsFor(true),
  },
  {
    name: HELP_TOOL,
    description: `List the tools that ${ANY_TOOL} runs, or with a name give all of that tool's arguments.`,
    inputSchema: inputSchemaOf(helpInput),
    annotations: annotationsFor(false),
  },
];

function listedTool(command: Command, fields: string[]): Tool {
  const { shape } = schemaOf(command);
  const listed = z.strictObject(Object.fromEntries(fields.map((field) => [field, shape[field]])));
  return { ...toTool(command), description: command.summary, inputSchema: inputSchemaOf(listed) };
}

function help(commands: Command[], name: string | undefined): Success {
  if (name) return { ok: true, data: toTool(commandOfTool(commands, name, SEE_HELP)) };
  const tools = commands.filter(({ tool }) => tool);
  return { ok: true, data: Object.fromEntries(tools.map((command) => [toolNameOf(command), command.summary])) };
}

export const taskTools = (commands: Command[]): ToolSet => ({
  guide: toolGuide,
  list: () => [
    ...Object.entries(LISTED).map(([name, fields]) => listedTool(commandOfTool(commands, name, SEE_HELP), fields)),
    ...ownTools(),
  ],
  resolve({ name, given }) {
    if (name === HELP_TOOL) return help(commands, checkValue(helpInput, given, "The call").name);
    if (name === ANY_TOOL) {
      const inner = checkValue(anyToolInput, given, "The call");
      return { name: toolNameOf(commandOfTool(commands, inner.name, SEE_HELP)), given: inner.arguments ?? {} };
    }
    const { briefFields } = commandOfTool(commands, name, SEE_HELP);
    return { name, given: briefFields ? { brief: true, ...given } : given };
  },
});
