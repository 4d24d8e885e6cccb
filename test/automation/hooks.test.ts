import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, isAlive, runProcessesOf, steps, test, untilEnded } from "../kit/index.ts";
import { gate, HOSTILE, human, startFleet, textOf, untilFile } from "./kit.ts";

const add = async (cockpit, event, run, flags = {}) =>
  (await cockpit.ok("hooks", "add", { event, run, ...flags })).hook.id;
const runsOf = async (cockpit, hook) => (await cockpit.ok("hooks", "runs", { hook })).runs;
const statusesOf = async (cockpit, hook) => (await runsOf(cockpit, hook)).map(({ status }) => status);

test("a real agent's report reaches a hook and a gate as plain data", async ({ cockpit, model }) => {
  const report = HOSTILE.trim();
  model.says(report);
  const hook = await add(cockpit, "task.waiting", 'cat > event.json; printf %s "$COCKPIT_TASK_NAME" > name.txt');
  const command = `printf '%s|' {{needs.say.report}} "{{needs.say.report}}" '{{needs.say.report}}' > gate.txt`;
  const title = "$(touch pwned) `touch pwned`";
  const runId = await startFleet(cockpit, {
    say: { agent: "claude", title, prompt: "Speak" },
    check: gate(command, { needs: ["say"] }),
  });
  expect((await cockpit.ok("fleet", "wait", runId)).run.status).toBe("completed");
  await expect.poll(() => statusesOf(cockpit, hook)).toEqual(["succeeded"]);

  expect(textOf(cockpit, "gate.txt")).toBe(`${report}|`.repeat(3));
  expect(textOf(cockpit, "name.txt")).toBe(title);
  expect(JSON.parse(textOf(cockpit, "event.json"))).toMatchObject({
    event: "task.waiting",
    eventId: expect.any(String),
    task: { isFleet: true, fleetRunId: runId },
    report: { message: report },
  });
  expect(existsSync(join(cockpit.work, "pwned"))).toBe(false);
});

test("a hook that hangs, fails or floods harms no task", async ({ cockpit }) => {
  const stuck = await add(cockpit, "task.waiting", "echo $$ > stuck.pid; sleep 600", { timeout: 600 });
  const slow = await add(cockpit, "task.waiting", "sleep 600", { timeout: 0.2 });
  const failing = await add(cockpit, "task.waiting", "echo broken >&2; exit 3");
  const flood = await add(cockpit, "task.waiting", "yes | head -c 20000000; echo end");
  const { id } = await cockpit.run("One");
  expect(await cockpit.ask(id, "Two")).toMatchObject({ message: "echo: Two" });

  await expect.poll(() => statusesOf(cockpit, slow)).toEqual(["timed_out", "timed_out"]);
  await expect.poll(() => statusesOf(cockpit, flood)).toEqual(["succeeded", "succeeded"]);
  await expect.poll(() => runsOf(cockpit, failing)).toMatchObject(Array(2).fill({ exitCode: 3, output: "broken\n" }));
  const [{ output }] = await runsOf(cockpit, flood);
  expect([output.length, output.slice(-4)]).toEqual([8192, "end\n"]);
  await expect.poll(() => textOf(cockpit, "stuck.pid")).not.toBe("");
  await cockpit.ok("hooks", "remove", stuck);
  expect(isAlive(Number(textOf(cockpit, "stuck.pid")))).toBe(false);
});

test("a hook that triggers itself is cut, and still fires for the user", async ({ cockpit }) => {
  const chain = ["skipped", ...Array(5).fill("succeeded")];
  const sender = await add(cockpit, "task.waiting", 'cockpit task send "$COCKPIT_TASK_ID" --text again');
  const { id } = await cockpit.run("Start");
  await expect.poll(() => statusesOf(cockpit, sender)).toEqual(chain);
  await cockpit.ok("hooks", "update", sender, { run: "true" });
  await cockpit.ask(id, "From the user");
  await expect.poll(() => statusesOf(cockpit, sender)).toEqual(["succeeded", ...chain]);
  await cockpit.ok("hooks", "disable", sender);

  const creator = await add(cockpit, "task.completed", "cockpit task create --command true");
  await cockpit.task("complete", id);
  await expect.poll(() => statusesOf(cockpit, creator)).toEqual(chain);
});

test("a hook outlives a crash of the daemon, and the events behind it are kept", async ({ cockpit }) => {
  const hook = await add(cockpit, "task.waiting", `echo began >> log; ${untilFile(cockpit, "go")}`);
  const { id } = await cockpit.run("One");
  await cockpit.ask(id, "Two");
  await expect.poll(() => textOf(cockpit, "log")).toBe("began\n");
  await cockpit.killDaemon();
  cockpit.file("go", "");
  await expect.poll(() => statusesOf(cockpit, hook)).toEqual(["succeeded", "succeeded"]);
  expect(textOf(cockpit, "log")).toBe("began\nbegan\n");
});

test("all filters must match, and a change of state fires once", { tags: "quick" }, async ({ cockpit }) => {
  const children = await add(cockpit, "task.waiting", "true", { child: true, directory: cockpit.work });
  const approvals = await add(cockpit, "task.waiting", "true", { waitingReason: "permission", agentType: "stand-in" });
  const top = await add(cockpit, "task.waiting", "true", { noChild: true });
  const off = await add(cockpit, "task.waiting", "true", { disabled: true });
  const parent = await cockpit.task("run", { command: "true" });
  const topLevel = await cockpit.as(parent.id).run("Alone", { topLevel: true });
  const child = await cockpit.as(parent.id).run(steps({ ask: "make" }));
  await cockpit.task("approve", child.id);
  await cockpit.reportAfter(child.id, 2);

  const tasksOf = async (hook) => (await runsOf(cockpit, hook)).map(({ taskId }) => taskId);
  expect(await Promise.all([children, approvals, top, off].map(tasksOf))).toEqual([
    [child.id, child.id],
    [child.id],
    [topLevel.id],
    [],
  ]);
  expect((await cockpit.refusal("hooks", "add", { event: "app.ready", run: "true", child: true })).error).toContain(
    "never match",
  );
  for (const hook of [children, approvals, top]) await cockpit.ok("hooks", "remove", hook);
});

test("a hook that is switched off finishes its run, and skips those that wait", async ({ cockpit }) => {
  const hook = await add(cockpit, "task.waiting", `echo began >> log; ${untilFile(cockpit, "go")}`);
  const { id } = await cockpit.run("\n \u001b[1mOne\u001b[0m\u0007\tjob\r\nIts details");
  await cockpit.ask(id, "Two");
  await expect.poll(() => textOf(cockpit, "log")).toBe("began\n");
  await cockpit.ok("hooks", "disable", hook);
  await cockpit.ok("hooks", "enable", hook);
  cockpit.file("go", "");
  await expect
    .poll(() => runsOf(cockpit, hook))
    .toMatchObject([{ status: "skipped" }, { status: "succeeded", taskName: "One job" }]);
  expect(textOf(cockpit, "log")).toBe("began\n");
});

test("a folder or project filter matches a Fleet's nodes in their worktrees, and its gates", async ({ cockpit }) => {
  const directory = cockpit.repository();
  await cockpit.ok("project", "create", { name: "Shop", folder: directory });
  const hooks = [
    await add(cockpit, "task.waiting", "true", { directory }),
    await add(cockpit, "task.waiting", "true", { project: "Shop" }),
    await add(cockpit, "ask.created", "true", { project: "Shop" }),
    await add(cockpit, "task.waiting", "true", { directory: cockpit.repository("other") }),
  ];
  const nodes = { say: { prompt: "Speak", workspace: "isolated" }, ok: human("Go?", { needs: ["say"] }) };
  await cockpit.ok("fleet", "wait", await startFleet(cockpit, nodes, {}, { directory }));
  expect(await Promise.all(hooks.map(async (hook) => (await runsOf(cockpit, hook)).length))).toEqual([1, 1, 1, 0]);
});

test("every other event fires, and a hook can be tried", async ({ cockpit }) => {
  const events = [
    "app.quit",
    "app.ready",
    "ask.created",
    "ask.resolved",
    "fleet.run.completed",
    "fleet.run.started",
    "task.error",
  ];
  const runFile = cockpit.file("hook.sh", `\ufeff#!/bin/sh\r\necho "$COCKPIT_EVENT" | tee -a ${cockpit.work}/log\r\n`);
  const [hook] = await Promise.all(events.map((event) => add(cockpit, event, undefined, { runFile })));
  await cockpit.ok("daemon", "restart");
  await cockpit.task("run", { command: "exit 1" });
  const runId = await startFleet(cockpit, { ok: { type: "gate", gate: "human", ask: "Go?" } });
  await cockpit.ok("fleet", "wait", runId);
  await cockpit.ok("fleet", "stop", runId);
  await expect.poll(() => textOf(cockpit, "log").trim().split("\n").sort()).toEqual(events);
  expect((await cockpit.ok("hooks", "test", hook)).run).toMatchObject({ exitCode: 0, output: "app.quit\n" });
});

test("a chain is also counted through restarts, and through sends with a key of their own", async ({ cockpit }) => {
  const chain = ["skipped", ...Array(5).fill("succeeded")];
  const retrier = await add(cockpit, "task.error", 'cockpit task retry-start "$COCKPIT_TASK_ID"');
  cockpit.standInWith("--signed-out");
  await cockpit.run("Start");
  await expect.poll(() => statusesOf(cockpit, retrier)).toEqual(chain);

  cockpit.standInWith();
  const send = 'cockpit task send "$COCKPIT_TASK_ID" --text again --key "$COCKPIT_EVENT_ID"';
  const sender = await add(cockpit, "task.waiting", send);
  await cockpit.run("Start");
  await expect.poll(() => statusesOf(cockpit, sender)).toEqual(chain);
});

test("`daemon stop --agents` ends a running hook, and leaves waiting events to the next daemon", async ({
  cockpit,
}) => {
  const hook = await add(cockpit, "task.waiting", `echo "$COCKPIT_EVENT_ID" >> log; ${untilFile(cockpit, "go")}`);
  const onError = await add(cockpit, "task.error", "echo failed >> errors");
  await add(cockpit, "app.quit", `echo quit > ${cockpit.work}/quit`);
  await cockpit.run(steps({ ask: "make" }));
  await expect.poll(() => textOf(cockpit, "log")).not.toBe("");
  const first = textOf(cockpit, "log");
  await cockpit.stop();
  expect([runProcessesOf(cockpit.home), textOf(cockpit, "quit"), textOf(cockpit, "errors")]).toEqual([
    [],
    "quit\n",
    "",
  ]);

  await expect.poll(() => statusesOf(cockpit, onError)).toEqual(["succeeded"]);
  expect([await statusesOf(cockpit, hook), textOf(cockpit, "log")]).toEqual([["failed"], first]);
});

test("a hook that stops Cockpit does not stop the next daemon too", async ({ cockpit }) => {
  const hook = await add(cockpit, "task.waiting", `${untilFile(cockpit, "go")}; cockpit daemon stop --agents`);
  await cockpit.run("Hi");
  const stopped = untilEnded(cockpit.daemonPid);
  cockpit.file("go", "");
  await stopped;
  expect(await statusesOf(cockpit, hook)).toEqual(["failed"]);
});
