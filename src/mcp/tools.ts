// Calling an operation as an MCP tool.

import { readFileSync } from "node:fs";
import type { CallToolResult, ImageContent, Tool } from "@modelcontextprotocol/sdk/types.js";
import { Client, withAbsolutePaths } from "../client/client.ts";
import { Connection } from "../client/connection.ts";
import { briefReply } from "../contract/brief.ts";
import { loadCommands } from "../contract/built.ts";
import { invalidArgument } from "../contract/errors.ts";
import type { Command } from "../contract/manifest.ts";
import type { Output } from "../contract/operations/index.ts";
import { withoutFacts } from "../contract/sentences/said.ts";
import { SEE_HELP, toolNameOf } from "../contract/tool-names.ts";
import type { Success } from "../contract/wire.ts";
import { MB } from "../helpers/bytes.ts";
import type { ToolSetName } from "./listing.ts";
import { type Arguments, resultOf } from "./server.ts";

/** What the build made with `listing.ts`, each as JSON text, so that a server parses only its own. */
declare const BUILT_TOOLS: Record<ToolSetName, string>;

/** Models refuse larger pictures. */
const PICTURE_BYTES = 3 * MB;

const commands = loadCommands();
export const toolCommands = commands.filter(({ tool }) => tool);

export const clientUntil = (signal: AbortSignal): Client => new Client(commands, new Connection({ signal }));

export const listedTools = (set: ToolSetName): Tool[] => JSON.parse(BUILT_TOOLS[set]);

export function commandOfTool(name: unknown, advice = SEE_HELP): Command {
  const command = toolCommands.find((candidate) => toolNameOf(candidate) === name);
  if (!command) throw invalidArgument(`There is no tool ${JSON.stringify(name ?? "")}. ${advice}`);
  return command;
}

export function refuseUnknown(tool: string, given: Arguments, known: string[]): void {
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

export async function callTool(command: Command, given: Arguments, signal: AbortSignal): Promise<CallToolResult> {
  checkArguments(command, given);
  const { brief, ...input } = withAbsolutePaths(command.parameters, given);
  const reply = await clientUntil(signal).perform(command.name, input, Date.now());
  const result = resultOf(brief ? briefReply(reply, command.briefFields) : withoutFacts(reply));
  return { ...result, content: [...result.content, ...picturesFor(command, given, reply)] };
}
