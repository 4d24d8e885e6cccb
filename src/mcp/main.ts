// The operations as MCP tools, for an agent whose sandbox keeps it from the daemon's socket.
import { readFileSync } from "node:fs";
import type { CallToolResult, ImageContent, Tool } from "@modelcontextprotocol/sdk/types.js";
import { Client, withAbsolutePaths } from "../client/client.ts";
import { Connection } from "../client/connection.ts";
import { briefReply } from "../contract/brief.ts";
import { loadCommands } from "../contract/built.ts";
import { invalidArgument } from "../contract/errors.ts";
import { toolGuide, workingGuide } from "../contract/guide.ts";
import type { Command } from "../contract/manifest.ts";
import type { Input, OperationName, Output } from "../contract/operations/index.ts";
import { withoutFacts } from "../contract/sentences/said.ts";
import { ANY_TOOL, HELP_TOOL, QUESTION_TOOL, SEE_HELP, toolNameOf } from "../contract/tool-names.ts";
import type { Success } from "../contract/wire.ts";
import { MB } from "../helpers/bytes.ts";
import type { ToolSetName } from "./listing.ts";
import { type Arguments, isObject, resultOf, serve, type ToolSet } from "./server.ts";

/** What the build made with `listing.ts`, each as JSON text, so that a server parses only its own. */
declare const BUILT_TOOLS: Record<ToolSetName, string>;

/** Models refuse larger pictures. */
const PICTURE_BYTES = 3 * MB;

const commands = loadCommands();
const toolCommands = commands.filter(({ tool }) => tool);

const clientUntil = (signal: AbortSignal): Client => new Client(commands, new Connection({ signal }));

const listedTools = (set: ToolSetName): Tool[] => JSON.parse(BUILT_TOOLS[set]);

function commandOfTool(name: unknown, advice = SEE_HELP): Command {
  const command = toolCommands.find((candidate) => toolNameOf(candidate) === name);
  if (!command) throw invalidArgument(`There is no tool ${JSON.stringify(name ?? "")}. ${advice}`);
  return command;
}

function refuseUnknown(tool: string, given: Arguments, known: string[]): void {
  const field = Object.keys(given).find((name) => !known.includes(name));
  if (field !== undefined) throw invalidArgument(`${tool} has no argument "${field}". It takes: ${known.join(", ")}.`);
}

/** The daemon checks what it is sent. It never sees the switches and the timeout that the client acts on itself. */
function checkArguments(command: Command, given: Arguments): void {
  const parameters = command.parameters.filter(({ field }) => field !== "check");
  const fields = parameters.map(({ field }) => field);
  refuseUnknown(toolNameOf(command), given, fields);
  for (const { field, type } of parameters.filter(({ field }) => field in given)) {
    const value = given[field];
    if (type === "boolean" && typeof value !== "boolean") {
      throw invalidArgument(`${field} cannot be ${JSON.stringify(value)}. Give true or false.`, { field });
    }
    if (field === "timeout" && !(typeof value === "number" && value >= 0)) {
      throw invalidArgument(`${field} cannot be ${JSON.stringify(value)}. Give a number, 0 or more.`, { field });
    }
  }
}

/**
 * Returns a screenshot inline, as a sandbox may stop the agent from reading the file. A full-page screenshot can be too
 * tall for a model, so only its path is returned.
 */
function picturesFor({ name }: Command, given: Arguments, reply: Success): ImageContent[] {
  if (name !== "browser.screenshot" || given.fullPage) return [];
  const picture = readFileSync((reply.data as Output<"browser.screenshot">).path);
  return picture.length > PICTURE_BYTES
    ? []
    : [{ type: "image", mimeType: "image/png", data: picture.toString("base64") }];
}

async function callTool(command: Command, given: Arguments, signal: AbortSignal): Promise<CallToolResult> {
  checkArguments(command, given);
  const { brief, ...input } = withAbsolutePaths(command.parameters, given);
  const reply = await clientUntil(signal).perform(command.name, input, Date.now());
  const result = resultOf(brief ? briefReply(reply, command.briefFields) : withoutFacts(reply));
  return { ...result, content: [...result.content, ...picturesFor(command, given, reply)] };
}

const allTools = (): ToolSet => ({
  guide: workingGuide,
  tools: listedTools("all"),
  call: async (name, given, signal) =>
    callTool(commandOfTool(name, "List the tools to see their names."), given, signal),
});

function help(given: Arguments): unknown {
  refuseUnknown(HELP_TOOL, given, ["name"]);
  if (given.name) {
    const wanted = toolNameOf(commandOfTool(given.name));
    return listedTools("all").find(({ name }) => name === wanted);
  }
  return Object.fromEntries(toolCommands.map((command) => [toolNameOf(command), command.summary]));
}

/** The small set that a task is given. They answer briefly, and one of them runs any other tool. */
const taskTools = (): ToolSet => ({
  guide: toolGuide,
  tools: listedTools("tasks"),
  async call(name, given, signal) {
    if (name === HELP_TOOL) return resultOf({ ok: true, data: help(given) });
    if (name === ANY_TOOL) {
      refuseUnknown(ANY_TOOL, given, ["name", "arguments"]);
      const { name: inner, arguments: innerGiven = {} } = given;
      if (!isObject(innerGiven)) throw invalidArgument("The arguments are not an object. Give them by name.");
      return callTool(commandOfTool(inner), innerGiven, signal);
    }
    const command = commandOfTool(name);
    return callTool(command, command.briefFields ? { brief: true, ...given } : given, signal);
  },
});

/**
 * Cockpit Agent's question tool. The user is asked while the tool call waits for permission, so by the time the tool
 * runs, it only has to fetch the answer.
 */
const questionTools = (): ToolSet => ({
  tools: listedTools("question"),
  async call(name, { questions }, signal) {
    if (name !== QUESTION_TOOL || !Array.isArray(questions) || questions.length === 0) {
      throw invalidArgument(`Call ${QUESTION_TOOL} with a list of one or more questions.`);
    }
    const client = clientUntil(signal);
    const { taskId } = await client.call("task.current", {});
    const { conversation } = await client.call("task.get", { taskId, turns: 1 });
    const record = conversation.findLast(
      ({ kind, data }) =>
        kind === "request" &&
        data.outcome === "answered" &&
        questions.every((one) => data.questions?.some((asked) => asked.question === one?.question)),
    );
    return { content: [{ type: "text", text: record?.text ?? "The question was not answered." }], isError: !record };
  },
});

/** Runs `mcp` or `mcp question`. */
export function serveTools(name: OperationName, { tools = "all" }: Input<"mcp">): void {
  const toolSet = name === "mcp.question" ? questionTools : { all: allTools, tasks: taskTools }[tools];
  serve(toolSet());
}
