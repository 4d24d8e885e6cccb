// The operations as MCP tools, for an agent whose sandbox keeps it from the daemon's socket.
import { readFile } from "node:fs/promises";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import {
  CallToolRequestSchema,
  type CallToolResult,
  type ImageContent,
  ListToolsRequestSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { release } from "../contract/built.ts";
import { toFailure } from "../contract/errors.ts";
import { workingGuide } from "../contract/guide.ts";
import type { Command } from "../contract/manifest.ts";
import type { Input, Output } from "../contract/operations/index.ts";
import type { Reply, Success } from "../contract/wire.ts";
import { MB } from "../helpers/bytes.ts";
import { taskTools } from "./task-tools.ts";
import { callTool, type ToolCall, type ToolSet, toTool } from "./tools.ts";

export { serveQuestionTool } from "./question-tool.ts";

const allTools = (commands: Command[]): ToolSet => ({
  guide: workingGuide,
  list: () => commands.filter(({ tool }) => tool).map(toTool),
  resolve: (call) => call,
});

/** Models refuse larger pictures. */
const PICTURE_BYTES = 3 * MB;

/**
 * Returns a screenshot inline, as a sandbox may stop the agent from reading the file. A full-page screenshot can be too
 * tall for a model, so only its path is returned.
 */
async function picturesFor({ name, given }: ToolCall, reply: Success): Promise<ImageContent[]> {
  if (name !== "browser_screenshot" || given.fullPage) return [];
  const picture = await readFile((reply.data as Output<"browser.screenshot">).path);
  return picture.length > PICTURE_BYTES
    ? []
    : [{ type: "image", mimeType: "image/png", data: picture.toString("base64") }];
}

const resultOf = (reply: Reply, pictures: ImageContent[] = []): CallToolResult => ({
  content: [{ type: "text", text: JSON.stringify(reply) }, ...pictures],
  isError: !reply.ok,
});

export async function serveTools(commands: Command[], { tools }: Input<"mcp"> = {}): Promise<undefined> {
  const set = tools === "tasks" ? taskTools(commands) : allTools(commands);
  const server = new Server(
    { name: "cockpit", version: release.version },
    { capabilities: { tools: {} }, instructions: set.guide },
  );

  async function answer(asked: ToolCall, signal: AbortSignal): Promise<CallToolResult> {
    const call = set.resolve(asked);
    if ("ok" in call) return resultOf(call);
    const reply = await callTool(commands, call, signal);
    return resultOf(reply, await picturesFor(call, reply));
  }

  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: set.list() }));
  server.setRequestHandler(CallToolRequestSchema, ({ params }, { signal }) =>
    answer({ name: params.name, given: params.arguments ?? {} }, signal).catch((error) => resultOf(toFailure(error))),
  );
  // Otherwise a pending wait would keep this process alive after its agent has gone.
  process.stdin.on("end", () => process.exit());
  await server.connect(new StdioServerTransport());
}
