// MCP on standard input and output, as far as tools need it. Every Codex task keeps one of these running, and waits for
// it to start. The protocol's own library would double that wait.
import type { CallToolResult, Tool } from "@modelcontextprotocol/sdk/types.js";
import { release } from "../contract/built.ts";
import { toFailure } from "../contract/errors.ts";
import type { Reply } from "../contract/wire.ts";
import { LineSplitter, parseObject } from "../helpers/lines.ts";

/** The newest is first. Tools are the same in all of them. */
const PROTOCOL_VERSIONS: unknown[] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05", "2024-10-07"];
const METHOD_NOT_FOUND = -32601;
const INVALID_PARAMS = -32602;

export type Arguments = Record<string, unknown>;

/** What one server offers. */
export interface ToolSet {
  guide?: string;
  tools: Tool[];
  call(name: string, given: Arguments, signal: AbortSignal): Promise<CallToolResult>;
}

interface Message {
  id?: unknown;
  method?: unknown;
  params?: Arguments | null;
}

type Outcome = { result: object } | { error: { code: number; message: string } };

export const isObject = (value: unknown): value is Arguments =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const resultOf = (reply: Reply): CallToolResult => ({
  content: [{ type: "text", text: JSON.stringify(reply) }],
  isError: !reply.ok,
});

async function answer(set: ToolSet, { method, params }: Message, signal: AbortSignal): Promise<Outcome> {
  switch (method) {
    case "initialize": {
      const protocolVersion = PROTOCOL_VERSIONS.find((one) => one === params?.protocolVersion) ?? PROTOCOL_VERSIONS[0];
      const serverInfo = { name: "cockpit", version: release.version };
      return { result: { protocolVersion, capabilities: { tools: {} }, serverInfo, instructions: set.guide } };
    }
    case "ping":
      return { result: {} };
    case "tools/list":
      return { result: { tools: set.tools } };
    case "tools/call": {
      const [name, given] = [params?.name, params?.arguments ?? {}];
      if (typeof name !== "string" || !isObject(given)) {
        return { error: { code: INVALID_PARAMS, message: "Give a tool's name, and its arguments as an object." } };
      }
      return { result: await set.call(name, given, signal).catch((error) => resultOf(toFailure(error))) };
    }
    default:
      return { error: { code: METHOD_NOT_FOUND, message: "Method not found" } };
  }
}

export function serve(set: ToolSet): void {
  const lines = new LineSplitter();
  const pending = new Map<unknown, AbortController>();

  async function receive(message: Message): Promise<void> {
    const { id, method, params } = message;
    if (method === "notifications/cancelled") pending.get(params?.requestId)?.abort();
    if (id === undefined || method === undefined) return;
    const request = new AbortController();
    pending.set(id, request);
    const outcome = await answer(set, message, request.signal);
    pending.delete(id);
    if (!request.signal.aborted) process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, ...outcome })}\n`);
  }

  process.stdin.on("data", (chunk: Buffer) => {
    for (const message of lines.push(chunk).map(parseObject)) if (message) void receive(message);
  });
  // Otherwise a pending wait would keep this process alive after its agent has gone.
  process.stdin.on("end", () => process.stdout.write("", () => process.exit()));
  process.stdout.on("error", () => process.exit());
}
