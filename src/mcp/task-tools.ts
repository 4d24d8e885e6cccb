// The small set of tools that a task is given. They answer briefly, and one of them runs any other tool.
import { invalidArgument } from "../contract/errors.ts";
import { toolGuide } from "../contract/guide.ts";
import type { Command } from "../contract/manifest.ts";
import { ANY_TOOL, HELP_TOOL, SEE_HELP, toolNameOf } from "../contract/tool-names.ts";
import { type Arguments, isObject, resultOf, type ToolSet } from "./server.ts";
import { callTool, commandOfTool, listedTools, refuseUnknown } from "./tools.ts";

function help(commands: Command[], given: Arguments): unknown {
  refuseUnknown(HELP_TOOL, given, ["name"]);
  if (given.name) {
    const wanted = toolNameOf(commandOfTool(commands, given.name, SEE_HELP));
    return listedTools("all").find(({ name }) => name === wanted);
  }
  const tools = commands.filter(({ tool }) => tool);
  return Object.fromEntries(tools.map((command) => [toolNameOf(command), command.summary]));
}

export const taskTools = (commands: Command[]): ToolSet => ({
  guide: toolGuide,
  tools: listedTools("tasks"),
  async call({ name, given }, signal) {
    if (name === HELP_TOOL) return resultOf({ ok: true, data: help(commands, given) });
    if (name === ANY_TOOL) {
      refuseUnknown(ANY_TOOL, given, ["name", "arguments"]);
      const { name: inner, arguments: innerGiven = {} } = given;
      if (!isObject(innerGiven)) throw invalidArgument("The arguments are not an object. Give them by name.");
      return callTool(commands, commandOfTool(commands, inner, SEE_HELP), innerGiven, signal);
    }
    const command = commandOfTool(commands, name, SEE_HELP);
    return callTool(commands, command, command.briefFields ? { brief: true, ...given } : given, signal);
  },
});
