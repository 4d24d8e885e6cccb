// The MCP server's own protocol, as the protocol's library sees it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ErrorCode, SUPPORTED_PROTOCOL_VERSIONS } from "@modelcontextprotocol/sdk/types.js";
import type { Cockpit } from "../kit/cockpit.ts";
import { expect, test } from "../kit/index.ts";
import { cliPath } from "../kit/machine.ts";

const args = [cliPath, "mcp", "--tools", "tasks"];

async function connect(cockpit: Cockpit) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args, env: cockpit.environment, cwd: cockpit.work }),
  );
  cockpit.endBeforeDisposal(() => client.close());
  const call = async (name: string, input = {}, signal?: AbortSignal) =>
    JSON.parse((await client.callTool({ name, arguments: input }, undefined, { signal })).content[0].text);
  return { client, call };
}

test("a waiting call rides through a killed daemon, and a cancelled one is never answered", async ({ cockpit }) => {
  const { taskId } = await cockpit.run("Hello");
  const { client, call } = await connect(cockpit);
  const strayAnswers: Error[] = [];
  client.onerror = (error) => strayAnswers.push(error);
  const cancel = new AbortController();
  const cancelled = call("task_wait", { taskId, since: 1 }, cancel.signal).catch(() => "cancelled");
  const waiting = call("task_wait", { taskId, since: 1 });
  // Other calls are answered meanwhile.
  expect(await call("task_get", { taskId })).toMatchObject({ data: { seq: 1 } });
  cancel.abort();
  await client.ping();

  await cockpit.killDaemon();
  await cockpit.ask(taskId, "Again");
  expect(await waiting).toMatchObject({ data: { report: { seq: 2, message: "echo: Again" } } });
  await call("task_get", { taskId });
  expect([await cancelled, strayAnswers]).toEqual(["cancelled", []]);
});

test("a bad argument is refused by name, before anything is done", async ({ cockpit }) => {
  const { call } = await connect(cockpit);
  const bad = { timeout: "soon", brief: "yes", check: true, context: { callerTaskId: "another" }, approvalMode: "any" };
  for (const [field, value] of Object.entries(bad)) {
    const reply = await call("task_run", { instruction: "Hi", agentType: "stand-in", [field]: value });
    expect(reply).toMatchObject({ ok: false, code: "invalid_argument" });
    expect(reply.field ?? reply.error).toContain(field);
  }
  expect(await call("call_tool", { name: "task_list", arguments: "all" })).toMatchObject({ code: "invalid_argument" });
  expect(await cockpit.task("list", { all: true })).toEqual([]);
});

test("it agrees on a version, refuses what it does not know, and reads on after noise", async ({ cockpit }) => {
  const versions = [...SUPPORTED_PROTOCOL_VERSIONS, "2999-01-01"];
  const requests = [
    ...versions.map((protocolVersion) => ({ id: protocolVersion, method: "initialize", params: { protocolVersion } })),
    { method: "notifications/initialized" },
    { id: "resources", method: "resources/list" },
    { id: "nameless", method: "tools/call", params: null },
    { id: 0, method: "ping" },
  ];
  const server = spawn(process.execPath, args, { env: cockpit.environment });
  const lines = ["not JSON", "null", ...requests.map((one) => JSON.stringify({ jsonrpc: "2.0", ...one }))];
  server.stdin.end(`${lines.join("\n")}\n`);
  const [output, [status]] = await Promise.all([text(server.stdout), once(server, "close")]);
  const answers = output
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(answers.map(({ id, result, error }) => [id, error?.code ?? result.protocolVersion ?? result])).toEqual([
    ...SUPPORTED_PROTOCOL_VERSIONS.map((version) => [version, version]),
    ["2999-01-01", SUPPORTED_PROTOCOL_VERSIONS[0]],
    ["resources", ErrorCode.MethodNotFound],
    ["nameless", ErrorCode.InvalidParams],
    [0, {}],
  ]);
  expect(status).toBe(0);
});
