// The operations as MCP tools, for an agent whose sandbox keeps it from the daemon's socket.
import { readFile } from "node:fs/promises";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import {
  CallToolRequestSchema,
  type ImageContent,
  ListToolsRequestSchema,
  type Tool,
} from "@modelcontextprotocol/sdk/types.js";
import * as z from "zod";
import { Client } from "../client/client.ts";
import { Connection } from "../client/connection.ts";
import { release } from "../contract/built.ts";
import { invalidArgument, toFailure } from "../contract/errors.ts";
import { workingGuide } from "../contract/guide.ts";
import { type Command, wholeInputOf } from "../contract/manifest.ts";
import { type Output, operations } from "../contract/operations/index.ts";
import { checkInput } from "../contract/validate.ts";
import type { Reply, Success } from "../contract/wire.ts";
import { MB } from "../helpers/bytes.ts";
import { absolutePath, isUrl } from "../helpers/paths.ts";

export { serveQuestionTool } from "./question-tool.ts";

type Arguments = Record<string, unknown>;

const toolNameOf = ({ name }: Command): string => name.replace(/[.-]/g, "_");

/** `--check` only sets an exit status, which a tool does not have. */
function schemaOf({ name }: Command): z.ZodObject {
  const { check: _check, ...shape } = wholeInputOf(operations[name]).shape;
  return z.strictObject(shape);
}

function toTool(command: Command): Tool {
  const inputSchema = z.toJSONSchema(schemaOf(command), {
    io: "input",
    override: ({ jsonSchema }) => {
      delete jsonSchema.cli;
      // A relative path is resolved before it is checked.
      delete jsonSchema.pattern;
    },
  });
  return {
    name: toolNameOf(command),
    description: `${command.summary}. The same as \`cockpit ${command.name.replaceAll(".", " ")}\`.`,
    inputSchema: inputSchema as Tool["inputSchema"],
    // A tool that changes anything passes through the agent's own approval, like a command.
    annotations: { readOnlyHint: !command.changes, destructiveHint: command.changes === true },
  };
}

function withAbsolutePaths({ parameters }: Command, given: Arguments): Arguments {
  const resolve = (value: unknown): unknown =>
    Array.isArray(value)
      ? value.map(resolve)
      : typeof value === "string" && value && !isUrl(value)
        ? absolutePath(value)
        : value;
  const paths = parameters.filter(
    ({ path, field, keyword }) => path && given[field] !== undefined && given[field] !== keyword,
  );
  return { ...given, ...Object.fromEntries(paths.map(({ field }) => [field, resolve(given[field])])) };
}

/** Models refuse larger pictures. */
const PICTURE_BYTES = 3 * MB;

/**
 * Returns a screenshot inline, as a sandbox may stop the agent from reading the file. A full-page screenshot can be too
 * tall for a model, so only its path is returned.
 */
async function picturesFor(tool: string, { fullPage }: Arguments, reply: Reply): Promise<ImageContent[]> {
  if (tool !== "browser_screenshot" || fullPage || !reply.ok) return [];
  const picture = await readFile((reply.data as Output<"browser.screenshot">).path);
  return picture.length > PICTURE_BYTES
    ? []
    : [{ type: "image", mimeType: "image/png", data: picture.toString("base64") }];
}

export async function serveTools(commands: Command[]): Promise<undefined> {
  const offered = commands.filter(({ tool }) => tool);
  const server = new Server(
    { name: "cockpit", version: release.version },
    { capabilities: { tools: {} }, instructions: workingGuide },
  );

  async function callTool(name: string, given: Arguments, signal: AbortSignal): Promise<Success> {
    const command = offered.find((candidate) => toolNameOf(candidate) === name);
    if (!command) throw invalidArgument(`There is no tool ${name}. List the tools to see their names.`);
    const input = checkInput(schemaOf(command), withAbsolutePaths(command, given), command.name);
    return new Client(commands, new Connection({ signal })).perform(command.name, input, Date.now());
  }

  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: offered.map(toTool) }));
  server.setRequestHandler(CallToolRequestSchema, async ({ params }, { signal }) => {
    const { name, arguments: given = {} } = params;
    const reply = await callTool(name, given, signal).catch(toFailure);
    return {
      content: [{ type: "text", text: JSON.stringify(reply) }, ...(await picturesFor(name, given, reply))],
      isError: !reply.ok,
    };
  });
  // Otherwise a pending wait would keep this process alive after its agent has gone.
  process.stdin.on("end", () => process.exit());
  await server.connect(new StdioServerTransport());
}
