// The operations as MCP tools, for an agent whose sandbox keeps it from the daemon's socket.

import { invalidArgument } from "../contract/errors.ts";
import { toolGuide, workingGuide } from "../contract/guide.ts";
import type { Input, OperationName } from "../contract/operations/index.ts";
import { ANY_TOOL, HELP_TOOL, QUESTION_TOOL, toolNameOf } from "../contract/tool-names.ts";
import { type Arguments, isObject, resultOf, serve, type ToolSet } from "./server.ts";
import { callTool, clientUntil, commandOfTool, listedTools, refuseUnknown, toolCommands } from "./tools.ts";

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
