// The small set of MCP tools that a task is given.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect, steps, test } from "../kit/index.ts";
import { cliPath } from "../kit/machine.ts";

test("the tools for delegating answer briefly, and one of them runs any other", { tags: "quick" }, async ({
  cockpit,
  onTestFinished,
}) => {
  const client = new Client({ name: "test", version: "1" });
  const args = [cliPath, "mcp", "--tools", "tasks"];
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args, env: cockpit.environment, cwd: cockpit.work }),
  );
  onTestFinished(() => client.close());
  const call = async (name, input = {}) =>
    JSON.parse((await client.callTool({ name, arguments: input })).content[0].text);

  const { tools } = await client.listTools();
  const readOnly = Object.fromEntries(tools.map(({ name, annotations }) => [name, annotations?.readOnlyHint]));
  expect(readOnly).toMatchObject({
    task_wait: true,
    ask: false,
    display: false,
    fleet_output: false,
    call_tool: false,
  });
  expect(readOnly).not.toHaveProperty("task_rename");
  for (const [name] of client.getInstructions()!.matchAll(/\b(task|call|tool)_[a-z]+\b/g)) {
    expect(readOnly).toHaveProperty(name);
  }

  const { data } = await call("task_run", { instruction: "Hi", agentType: "stand-in", directory: "." });
  expect(data.report).toEqual({ seq: 1, stopReason: "turn_ended", message: "echo: Hi" });
  expect(data).not.toHaveProperty("directory");
  expect((await call("tool_help")).data).toHaveProperty("task_rename");
  expect((await call("tool_help", { name: "task_rename" })).data.inputSchema.required).toEqual(["taskId", "name"]);
  expect(await call("call_tool", { name: "task_rename", arguments: { taskId: data.id, name: "New" } })).toMatchObject({
    data: { name: "New", directory: cockpit.work },
  });
  // Facts are for the app, and would only cost a model tokens.
  const { taskId } = await cockpit.run(steps({ exit: 3 }));
  expect(await cockpit.task("get", taskId)).toHaveProperty("errorMessageFacts");
  for (const brief of [true, false]) {
    const failed = await call("call_tool", { name: "task_get", arguments: { taskId, brief } });
    expect(JSON.stringify(failed)).toContain("exited with status 3");
    expect(JSON.stringify(failed)).not.toContain("Facts");
  }
  // Only a person answers an Ask, so that is no tool under any name.
  for (const input of [{ name: "ask_answer" }, { name: "call_tool" }, { name: "task_rename", arguments: {} }, {}]) {
    expect(await call("call_tool", input)).toMatchObject({ ok: false, code: "invalid_argument" });
  }
});
