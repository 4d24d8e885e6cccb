import { existsSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import { gate, startFleet, statusesOf, untilFile } from "../automation/kit.ts";
import type { Cockpit } from "../kit/cockpit.ts";
import { expect, kill, runProcessesOf, steps, test } from "../kit/index.ts";

/** As a power cut does: no process lives to record another's end. */
async function killEverything(cockpit: Cockpit, taskIds: string[]) {
  const keepers = taskIds.map((id) => cockpit.pidsOf(id).keeper);
  await cockpit.killDaemon();
  for (const pid of keepers) await kill(pid);
  for (const { pid } of runProcessesOf(cockpit.home)) await kill(pid).catch(() => {});
}

const untilPrompted = (cockpit: Cockpit, count: number) =>
  expect.poll(() => cockpit.prompts().length, { timeout: 30_000 }).toBe(count);

test("after every process is killed, one command brings back a turn, a queue and a Fleet run", {
  tags: ["quick"],
}, async ({ cockpit }) => {
  const hangs = steps({ say: "Begun" }, { hang: true });
  const idle = await cockpit.run("Done already");
  const parent = await cockpit.run("Wait for the child");
  const busy = await cockpit.create(hangs, { name: "Busy", parentTaskId: parent.taskId });
  const { messageId } = await cockpit.task("send", busy.taskId, { text: "Then this" });
  const runId = await startFleet(
    cockpit,
    { first: { prompt: "Quick" }, slow: { prompt: hangs, needs: ["first"] }, last: gate("true", { needs: ["slow"] }) },
    {},
    { directory: cockpit.repository() },
  );
  await untilPrompted(cockpit, 5);
  const command = await cockpit.task("create", { command: "echo up; sleep 1000", directory: cockpit.work });
  await expect.poll(async () => (await cockpit.task("get", command.taskId)).terminalOutput).toContain("up");
  const nodeTaskId = (await cockpit.ok("fleet", "status", runId)).run.nodes[1].taskId;
  await killEverything(cockpit, [...[idle, parent, busy, command].map(({ taskId }) => taskId), nodeTaskId]);

  expect((await cockpit.ok("recover")).cutOff).toMatchObject([
    { id: parent.taskId, lost: "wait", resumed: false },
    { id: busy.taskId, lost: "turn", queued: 1, resumed: false },
    { id: command.taskId, lost: "command", problem: expect.stringContaining("twice") },
    { id: runId, kind: "run", nodes: ["slow"], resumed: false },
  ]);
  const { needsPerson } = await cockpit.ok("digest");
  expect(needsPerson.map(({ id, outcome }) => [id, outcome])).toEqual(
    [parent.taskId, busy.taskId, command.taskId, runId].map((id) => [id, "cut_off"]),
  );
  expect((await cockpit.refusal("recover", idle.taskId)).error).toContain("Nothing of");

  const { latestReportSeq } = await cockpit.task("get", busy.taskId);
  cockpit.reactWith({ say: "Went on" });
  const { cutOff, warning } = await cockpit.ok("recover", "--all");
  expect(cutOff.map(({ resumed }) => resumed)).toEqual([true, true, false, true]);
  expect(warning).toBe(`Not resumed: ${command.taskId}.`);

  const ofTurn = await cockpit.reportAfter(busy.taskId, latestReportSeq);
  expect(ofTurn).toMatchObject({ stopReason: "turn_ended", message: "Went on" });
  expect(await cockpit.reportAfter(busy.taskId, ofTurn.seq)).toMatchObject({ messageIds: [messageId] });
  const { run } = await cockpit.ok("fleet", "wait", runId);
  expect(statusesOf(run)).toEqual({ first: "completed", slow: "completed", last: "completed" });
  expect(run).toMatchObject({ status: "completed", nodes: [{}, { taskId: nodeTaskId }, {}] });
  const later = cockpit.prompts().slice(5);
  expect(later.filter((text) => text.includes("cut off") && text.endsWith(hangs))).toHaveLength(2);
  expect(later).toHaveLength(3);
  expect(await cockpit.task("get", parent.taskId)).toMatchObject({ readyForNextPrompt: true });
  expect((await cockpit.ok("recover", "--all")).cutOff).toMatchObject([{ id: command.taskId }]);
});

test("a recovered Fleet run goes on with its own environment", async ({ cockpit }) => {
  const runId = await startFleet(cockpit.with({ env: { PROJECT: "own" } }), {
    slow: { prompt: steps({ hang: true }) },
    last: gate('test "$PROJECT" = own', { needs: ["slow"] }),
  });
  await untilPrompted(cockpit, 1);
  await killEverything(cockpit, [(await cockpit.ok("fleet", "status", runId)).run.nodes[0].taskId]);
  expect((await cockpit.ok("fleet", "wait", runId)).run.status).toBe("failed");

  cockpit.reactWith({ say: "Went on" });
  await cockpit.with({ env: { PROJECT: "another" } }).ok("recover", "--all");
  const { run } = await cockpit.ok("fleet", "wait", runId);
  expect(statusesOf(run)).toEqual({ slow: "completed", last: "completed" });
});

test("what `daemon stop --agents` ended is recovered, and a failure or a lost folder holds nothing up", async ({
  cockpit,
}) => {
  const hangs = steps({ hang: true });
  await cockpit.run(steps({ fail: "The model refused" }));
  const homeless = await cockpit.create(hangs, { directory: cockpit.repository("gone") });
  const runId = await startFleet(cockpit, { one: { prompt: hangs }, two: { prompt: hangs } });
  await untilPrompted(cockpit, 4);
  await cockpit.stop();
  rmSync(homeless.directory, { recursive: true });

  expect((await cockpit.ok("recover", "--all")).cutOff).toMatchObject([
    { id: homeless.taskId, resumed: false, problem: expect.stringContaining(homeless.directory) },
    { id: runId, nodes: ["one", "two"], resumed: true },
  ]);
  expect((await cockpit.ok("fleet", "wait", runId)).run.status).toBe("completed");
});

/** Starts `recover --all`, and holds it while it makes this task's lost worktree again. Returns a way to let it end. */
async function recoveryHeldAt(cockpit: Cockpit, { worktree }) {
  rmSync(worktree.path, { recursive: true });
  const hook = `#!/bin/sh\ntouch ${cockpit.work}/held\n${untilFile(cockpit, "go")}\n`;
  cockpit.file(relative(cockpit.work, join(worktree.repository, ".git/hooks/post-checkout")), hook, 0o755);
  const recovery = cockpit.ok("recover", "--all");
  await expect.poll(() => existsSync(join(cockpit.work, "held"))).toBe(true);
  return () => {
    cockpit.file("go", "");
    return recovery;
  };
}

test("what is resumed, closed or removed while `recover` works is left alone, and out of its answer", async ({
  cockpit,
}) => {
  const hanging = (name: string, flags = {}) =>
    cockpit.create(steps({ hang: true }), { directory: cockpit.repository(name), ...flags });
  const slow = await hanging("slow", { worktree: true });
  const [resumed, closed, homeless] = [await hanging("resumed"), await hanging("closed"), await hanging("homeless")];
  const [released, removed] = [await hanging("released", { worktree: true }), await hanging("removed")];
  const last = await hanging("last");
  const hangingRun = () => startFleet(cockpit, { one: { prompt: steps({ hang: true }) } });
  const [stoppedRun, removedRun] = [await hangingRun(), await hangingRun()];
  await untilPrompted(cockpit, 9);
  await cockpit.stop();

  const finish = await recoveryHeldAt(cockpit, slow);
  await cockpit.task("resume", resumed.taskId);
  for (const { taskId } of [closed, homeless, released]) await cockpit.task("complete", taskId);
  rmSync(homeless.directory, { recursive: true });
  await cockpit.task("remove", removed.taskId);
  for (const runId of [stoppedRun, removedRun]) await cockpit.ok("fleet", "stop", runId);
  await cockpit.ok("fleet", "remove", removedRun);
  const { cutOff, warning = "" } = await finish();

  expect(existsSync(released.worktree.path)).toBe(false);
  expect(cutOff).toMatchObject([slow, last].map(({ taskId }) => ({ id: taskId, resumed: true })));
  expect(warning).not.toContain("Not resumed");
});

test("a start that was cut off is made again, and recovered turns keep to the bound", async ({ cockpit, model }) => {
  cockpit.configure({ "limits.runningTurns": 1 });
  const setup = `touch ${cockpit.work}/begun; ${untilFile(cockpit, "ready")}`;
  const directory = cockpit.repository("shop", { ".cockpit/worktree.json": JSON.stringify({ setup }) });
  const starting = await cockpit.create("First", { directory, worktree: true });
  const held = model.holds();
  const waiting = await cockpit.create(steps({ model: true }));
  await expect.poll(() => existsSync(join(cockpit.work, "begun"))).toBe(true);
  await killEverything(cockpit, [starting.taskId]);

  cockpit.file("ready", "");
  expect((await cockpit.ok("recover", starting.taskId)).cutOff).toMatchObject([{ lost: "start", resumed: true }]);
  await held.reached;
  expect((await cockpit.ok("digest")).tasks).toMatchObject([
    { id: starting.taskId, outcome: "queued", queuePosition: 1 },
    { id: waiting.taskId, outcome: "running" },
  ]);
  held.release("Done");
  expect((await cockpit.reportAfter(starting.taskId, 1)).message).toBe("echo: First");
});
