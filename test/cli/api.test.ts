// The HTTP routes and the MCP server.
import { once } from "node:events";
import { request } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { operations } from "../../src/contract/operations/index.ts";
import { expect, test } from "../kit/index.ts";
import { cliPath } from "../kit/machine.ts";

async function send(cockpit, method: string, path: string, body?: string) {
  const [response] = await once(
    request({ socketPath: join(cockpit.home, "daemon.sock"), method, path }).end(body),
    "response",
  );
  return response;
}

test("a plain HTTP client gets the same answers, and its task the login shell's environment", {
  tags: "quick",
}, async ({ cockpit }) => {
  cockpit.file("../user/.bash_profile", "echo Welcome\nexport FROM_PROFILE=yes\n");
  await cockpit.ok("daemon", "start");
  const created = await json(
    await send(cockpit, "POST", "/v1/task.create", JSON.stringify({ command: "echo $FROM_PROFILE" })),
  );
  expect((await cockpit.reportAfter((created as any).data.taskId, 0)).message).toBe("yes");
  for (const [path, body, status] of [
    ["task.get", '{"taskId":"deadbeef"}', 404],
    ["task.get", "{", 400],
    ["constructor", "{}", 400],
  ] as const) {
    const response = await send(cockpit, "POST", `/v1/${path}`, body);
    expect([response.statusCode, await json(response)]).toMatchObject([status, { ok: false }]);
  }
});

test("a create that is repeated under its context's key makes one task, also after a kill", async ({ cockpit }) => {
  async function create(key: string) {
    await cockpit.ok("daemon", "start");
    const body = JSON.stringify({ command: "true", context: { key } });
    return ((await json(await send(cockpit, "POST", "/v1/task.create", body))) as any).data;
  }
  const { taskId } = await create("one");
  await cockpit.killDaemon();
  expect(await create("one")).toMatchObject({ taskId, replayed: true });
  expect((await create("another")).taskId).not.toBe(taskId);
  expect(await cockpit.task("list", { all: true })).toHaveLength(2);
});

test("a profile that reads or prints at its end does no harm, and one that exits is named", async ({ cockpit }) => {
  await cockpit.ok("daemon", "start");
  const createWith = async (profile: string) => {
    cockpit.file("../user/.bash_profile", profile);
    return json(await send(cockpit, "POST", "/v1/task.create", '{"command":"true"}'));
  };
  expect(await createWith("read answer\ntrap 'echo Goodbye' EXIT\n")).toMatchObject({ ok: true });
  expect(await createWith("exit 3\n")).toMatchObject({ ok: false, error: expect.stringContaining("/bin/bash -l") });
});

test("the event stream resumes from a cursor, across a restart", { tags: "quick" }, async ({ cockpit }) => {
  async function nextEvent(after: number) {
    const response = await send(cockpit, "GET", `/v1/events?after=${after}`);
    const lines = createInterface({ input: response })[Symbol.asyncIterator]();
    const [id, data] = [(await lines.next()).value, (await lines.next()).value];
    response.destroy();
    return { cursor: Number(id.slice(4)), ...JSON.parse(data.slice(6)) };
  }
  const { taskId } = await cockpit.run("Hi");
  const first = await nextEvent(0);
  expect(first).toMatchObject({ taskId, task: { stopReason: "turn_ended" } });
  await cockpit.ok("daemon", "restart");
  await cockpit.task("remove", taskId);
  expect(await nextEvent(first.cursor)).toMatchObject({ taskId, task: null });
});

test("answers have exactly the fields that the table of operations promises", async ({ cockpit }) => {
  const run = await cockpit.run("Hi", { directory: cockpit.repository(), worktree: true });
  const answers = [
    ["task.run", run],
    ["task.send", await cockpit.task("send", run.taskId, { text: "Hi", wait: true })],
    ["task.list", await cockpit.task("list")],
  ];
  for (const verb of ["get", "wait", "queue", "logs", "diff", "commit", "agent", "project", "complete", "remove"]) {
    answers.push([`task.${verb}`, await cockpit.task(verb, run.taskId)]);
  }
  for (const [name, data] of answers) expect(operations[name].output.parse(data), name).toEqual(data);
});

test("MCP tools run tasks, and those that change anything are marked", { tags: "quick" }, async ({
  cockpit,
  onTestFinished,
}) => {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(
    new StdioClientTransport({
      command: process.execPath,
      args: [cliPath, "mcp"],
      env: cockpit.environment,
      cwd: cockpit.work,
    }),
  );
  onTestFinished(() => client.close());
  const readOnly = Object.fromEntries(
    (await client.listTools()).tools.map(({ name, annotations }) => [name, annotations?.readOnlyHint]),
  );
  expect(readOnly).toMatchObject({
    task_get: true,
    task_wait: true,
    task_run: false,
    task_approve: false,
    project_remove: false,
  });

  const call = async (name, input) => JSON.parse((await client.callTool({ name, arguments: input })).content[0].text);
  expect(await call("task_run", { command: "pwd", directory: "." })).toMatchObject({
    ok: true,
    data: { report: { message: cockpit.work } },
  });
  expect(await call("task_run", { comand: "pwd" })).toMatchObject({ ok: false, code: "invalid_argument" });
});
