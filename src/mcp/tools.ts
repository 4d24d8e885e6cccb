// An operation as an MCP tool: how it is listed, and how it is called.
import type { Tool } from "@modelcontextprotocol/sdk/types.js";
import * as z from "zod";
import { Client } from "../client/client.ts";
import { Connection } from "../client/connection.ts";
import { withAbsolutePaths } from "../client/paths.ts";
import { briefReply } from "../contract/brief.ts";
import { invalidArgument } from "../contract/errors.ts";
import { type Command, wholeInputOf } from "../contract/manifest.ts";
import { operations } from "../contract/operations/index.ts";
import { toolNameOf } from "../contract/tool-names.ts";
import { checkInput } from "../contract/validate.ts";
import type { Success } from "../contract/wire.ts";

export type Arguments = Record<string, unknown>;

export interface ToolCall {
  name: string;
  given: Arguments;
}

/** What one `cockpit mcp` offers. */
export interface ToolSet {
  guide: string;
  list(): Tool[];
  /** The operation's tool that a call comes to, or the answer if the set gives that itself. */
  resolve(call: ToolCall): ToolCall | Success;
}

export function commandOfTool(commands: Command[], name: string, advice: string): Command {
  const command = commands.find((candidate) => candidate.tool && toolNameOf(candidate) === name);
  if (!command) throw invalidArgument(`There is no tool ${name}. ${advice}`);
  return command;
}

/** `--check` only sets an exit status, which a tool does not have. */
export function schemaOf({ name }: Command): z.ZodObject {
  const { check: _check, ...shape } = wholeInputOf(operations[name]).shape;
  return z.strictObject(shape);
}

export function inputSchemaOf(schema: z.ZodObject): Tool["inputSchema"] {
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
export const annotationsFor = (changes = false): Tool["annotations"] => ({
  readOnlyHint: !changes,
  destructiveHint: changes,
});

export const toTool = (command: Command): Tool => ({
  name: toolNameOf(command),
  description: `${command.summary}. The same as \`cockpit ${command.name.replaceAll(".", " ")}\`.`,
  inputSchema: inputSchemaOf(schemaOf(command)),
  annotations: annotationsFor(command.changes),
});

export async function callTool(commands: Command[], { name, given }: ToolCall, signal: AbortSignal): Promise<Success> {
  const command = commandOfTool(commands, name, "List the tools to see their names.");
  const { brief, ...input } = checkInput(schemaOf(command), withAbsolutePaths(command.parameters, given), command.name);
  const reply = await new Client(commands, new Connection({ signal })).perform(command.name, input, Date.now());
  return brief ? briefReply(reply, command.briefFields) : reply;
}
