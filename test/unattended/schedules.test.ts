import { mkdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { fleetText, human } from "../automation/kit.ts";
import type { Cockpit } from "../kit/cockpit.ts";
import { expect, steps, stepsOfSweep, test } from "../kit/index.ts";
import { clockOf } from "./clock.ts";

const HOURLY = { type: "cron", expression: "0 * * * *", timezone: "UTC" };

async function startAt(cockpit: Cockpit, time: string) {
  const clock = clockOf(cockpit);
  clock.moveTo(time);
  await clock.startDaemon();
  return clock;
}

async function schedule(cockpit: Cockpit, flags: object) {
  const work = "taskId" in flags || "fleet" in flags ? {} : { agentType: "stand-in", instruction: "Tidy up" };
  return (await cockpit.ok("autorun", "create", { name: "Nightly", ...work, ...flags })).autorun;
}

/** Waits until the schedule has dealt with that many occurrences. Its runs are oldest first. */
async function after(cockpit: Cockpit, id: string, count: number) {
  const read = () => cockpit.ok("autorun", "get", id);
  await expect.poll(async () => (await read()).runs.filter(({ status }) => status !== "starting").length).toBe(count);
  const { autorun, runs } = await read();
  return { ...autorun, runs: runs.reverse() };
}

const timesOf = ({ runs }) => runs.map(({ dueAt, status }) => `${dueAt.slice(5, 16)} ${status}`);

test("a time of day that summer time skips or repeats runs once", async ({ cockpit }) => {
  const clock = await startAt(cockpit, "2031-03-29T12:00Z");
  const { id, nextRunAt } = await schedule(cockpit, {
    type: "cron",
    expression: "30 2 * * *",
    timezone: "Europe/Berlin",
  });
  // On 30 March the clocks go from 02:00 to 03:00, at 01:00 UTC.
  expect(nextRunAt).toBe("2031-03-30T01:00:00.000Z");
  clock.moveTo("2031-03-30T00:59:59.8Z");
  const spring = await after(cockpit, id, 1);
  expect(spring).toMatchObject({ lastRunStatus: "started", nextRunAt: "2031-03-31T00:30:00.000Z" });
  expect((await cockpit.reportAfter(spring.lastTaskId, 0)).message).toBe("echo: Tidy up");

  await cockpit.ok("autorun", "toggle", id);
  clock.moveTo("2031-10-25T12:00Z");
  await cockpit.ok("autorun", "toggle", id);
  // On 26 October it is 02:30 at 00:30 UTC, and again at 01:30.
  clock.moveTo("2031-10-26T00:30Z");
  await cockpit.reportAfter((await after(cockpit, id, 2)).lastTaskId, 0);
  await cockpit.killDaemon();
  clock.moveTo("2031-10-26T01:30:01Z");
  await clock.startDaemon();
  const autumn = await after(cockpit, id, 2);
  expect(timesOf(autumn)).toEqual(["03-30T01:00 started", "10-26T00:30 started"]);
  expect(autumn.nextRunAt).toBe("2031-10-27T01:30:00.000Z");
  expect(await cockpit.task("list")).toMatchObject([{ name: "Nightly" }, { name: "Nightly" }]);
});

test("after sleep the latest occurrence of the last day runs, and the rest are missed", { tags: ["quick"] }, async ({
  cockpit,
}) => {
  const clock = await startAt(cockpit, "2031-01-01T00:10Z");
  const daily = await schedule(cockpit, { type: "interval", minutes: 24 * 60 });
  const old = await schedule(cockpit, { name: "Old", type: "once", at: "2031-01-02T09:00", timezone: "Asia/Tokyo" });
  const recent = await schedule(cockpit, { type: "once", at: "2031-01-04T00:00Z" });
  clock.moveTo("2031-01-04T08:00Z");
  const woken = await after(cockpit, daily.id, 3);
  expect(timesOf(woken)).toEqual(["01-02T00:10 missed", "01-03T00:10 missed", "01-04T00:10 started"]);
  expect(woken.nextRunAt).toMatch(/^2031-01-05T00:10/);
  expect(timesOf(await after(cockpit, old.id, 1))).toEqual(["01-02T00:00 missed"]);
  expect(await after(cockpit, recent.id, 1)).toMatchObject({ lastRunStatus: "started", enabled: false, problem: null });
  expect(await cockpit.task("list")).toHaveLength(2);
  expect((await cockpit.ok("digest")).needsPerson).toMatchObject([{ id: old.id, outcome: "failed" }]);
  expect((await cockpit.refusal("autorun", "toggle", old.id)).error).toContain("--at");
});

test("a new task, a message or a Fleet run is skipped while the one before waits for a person", async ({ cockpit }) => {
  const clock = await startAt(cockpit, "2031-01-01T00:10Z");
  const instruction = steps({ ask: "make" });
  const { taskId } = await cockpit.run("Stand by");
  cockpit.file(
    "../cockpit/fleets/demo.yaml",
    fleetText({ sure: human("Ship {{args.what}}?") }, { args: { what: {} } }),
  );
  const ids = [];
  for (const work of [{ instruction }, { instruction, taskId }, { fleet: "demo", arg: "what=it" }]) {
    ids.push((await schedule(cockpit, { ...HOURLY, ...work })).id);
  }
  const allAfter = (count: number) => Promise.all(ids.map((id) => after(cockpit, id, count)));
  clock.moveTo("2031-01-01T01:00Z");
  const [fresh, sending, fleet] = await allAfter(1);
  expect(sending.lastTaskId).toBe(taskId);
  await Promise.all([cockpit.reportAfter(fresh.lastTaskId, 0), cockpit.reportAfter(taskId, 1)]);
  await cockpit.ok("fleet", "wait", fleet.lastFleetRunId);

  clock.moveTo("2031-01-01T02:00Z");
  expect((await allAfter(2)).map(({ lastRunStatus }) => lastRunStatus)).toEqual(["skipped", "skipped", "skipped"]);
  expect(await cockpit.refusal("autorun", "run", fresh.id)).toMatchObject({ code: "task_turn_in_flight" });

  for (const id of [fresh.lastTaskId, taskId])
    await cockpit.approveUntilEnd(id, (await cockpit.task("get", id)).latestReport);
  const [ask] = (await cockpit.ok("ask", "list")).asks;
  expect(ask.summary).toBe("Ship it?");
  await cockpit.ok("ask", "answer", ask.id, { choice: "approve" });
  await cockpit.ok("fleet", "wait", fleet.lastFleetRunId);
  // As after a reboot, the task that is sent to has no process.
  await cockpit.stop();
  clock.moveTo("2031-01-01T03:00Z");
  await clock.startDaemon();
  expect((await allAfter(3)).map(({ lastRunStatus }) => lastRunStatus)).toEqual(["started", "started", "started"]);
  await expect.poll(() => cockpit.prompts().filter((text) => text === instruction).length).toBe(4);
});

test("a kill at any commit between deciding and starting neither loses nor doubles an occurrence", {
  tags: "sampled",
}, async ({ cockpit }) => {
  const clock = await startAt(cockpit, "2031-01-01T00:10Z");
  const { id } = await schedule(cockpit, HOURLY);
  let hour = 0;
  for (const passes of stepsOfSweep(5)) {
    hour += 1;
    await cockpit.stop();
    clock.moveTo(`2031-01-01T0${hour}:00Z`);
    await (await clock.startDaemon({ point: "after any commit", passes })).exited;
    await clock.startDaemon();
    const { lastTaskId, lastRunStatus } = await after(cockpit, id, hour);
    expect(lastRunStatus).toBe("started");
    await cockpit.reportAfter(lastTaskId, 0);
    expect(await cockpit.task("list")).toHaveLength(hour);
  }
  expect(cockpit.prompts()).toHaveLength(hour);
});

test("options are fixed when saved, and one that cannot be met switches the schedule off", async ({ cockpit }) => {
  const clock = await startAt(cockpit, "2031-01-01T00:10Z");
  const directory = join(cockpit.work, "shop");
  mkdirSync(directory);
  await cockpit.ok("settings", "set", "defaultAgent", "stand-in");
  const { id } = await schedule(cockpit, { ...HOURLY, agentType: undefined, directory, maxTokens: 500 });
  await cockpit.ok("settings", "set", "defaultAgent", "codex");
  await cockpit.ok("settings", "set", "defaultApprovalMode", "full-access");
  await cockpit.ok("autorun", "update", id, { instruction: "Sweep", unset: "max-tokens", expression: "30 * * * *" });
  const { lastTaskId } = (await cockpit.ok("autorun", "run", id)).autorun;
  expect((await cockpit.reportAfter(lastTaskId, 0)).message).toBe("echo: Sweep");
  expect(await cockpit.task("get", lastTaskId)).toMatchObject({ approvalMode: "supervised", directory, budget: null });

  renameSync(directory, `${directory}-moved`);
  clock.moveTo("2031-01-01T00:30Z");
  expect(await after(cockpit, id, 2)).toMatchObject({
    enabled: false,
    nextRunAt: null,
    lastRunStatus: "failed",
    problem: { message: expect.stringContaining(directory) },
  });
  expect((await cockpit.ok("digest")).needsPerson).toMatchObject([{ id, outcome: "switched_off" }]);
  expect(await cockpit.refusal("autorun", "toggle", id)).toMatchObject({ code: "directory_not_found" });
  await cockpit.ok("autorun", "update", id, { directory: `${directory}-moved` });
  expect((await cockpit.ok("autorun", "toggle", id)).autorun).toMatchObject({ enabled: true, problem: null });
  await cockpit.ok("autorun", "remove", id);
  expect(await cockpit.refusal("autorun", "get", id)).toMatchObject({ code: "autorun_not_found" });
});

test("a bad time or option is refused when given, with an example", { tags: ["quick"] }, async ({ cockpit }) => {
  const cron = (expression: string) => ({ type: "cron", expression });
  const mistakes: [object, string][] = [
    [cron("61 * * * *"), '"0 2 * * 1-5"'],
    [cron("* * * * * *"), "five fields"],
    [cron("2031-01-01T00:00:00"), "five fields"],
    [cron("0 0 30 2 *"), "never comes"],
    [{ ...HOURLY, timezone: "Mars/Olympus" }, "Europe/Berlin"],
    [{ type: "cron" }, '--expression "0 2'],
    [{ ...HOURLY, minutes: 5 }, "--minutes does not go with"],
    [{ type: "interval", minutes: 0 }, "such as 30"],
    [{ type: "once", at: "tomorrow" }, "2030-01-31T22:00"],
    [{ type: "once", at: "2020-01-01T00:00" }, "has passed"],
    [{ ...HOURLY, arg: "a=b" }, "--arg needs --fleet"],
    [{ ...HOURLY, fleet: "demo" }, "does not go with --fleet"],
    [{ ...HOURLY, directory: "missing" }, "missing"],
  ];
  for (const [flags, advice] of mistakes) {
    const input = { name: "Bad", agentType: "stand-in", instruction: "Hi", ...flags };
    expect((await cockpit.refusal("autorun", "create", input)).error).toContain(advice);
  }
  const bounded = cockpit.as((await cockpit.run("Hi", { maxTokens: 1000 })).taskId);
  const unbounded = { name: "Free", agentType: "stand-in", instruction: "Hi", ...HOURLY };
  expect(await bounded.refusal("autorun", "create", unbounded)).toMatchObject({ code: "limit_reached" });
  expect(await cockpit.ok("autorun", "list")).toEqual({ autoruns: [] });
});

test("a schedule has its maker's zone and environment; a backup has it off, and without them", async ({ cockpit }) => {
  const maker = cockpit.with({ env: { TZ: "Asia/Tokyo", SHOP_TOKEN: "hunter2-of-the-shop" } });
  const flags = { name: "Env", command: "echo token=$SHOP_TOKEN.", type: "cron", expression: "@yearly" };
  const { autorun, warning } = await maker.ok("autorun", "create", flags);
  expect(autorun).toMatchObject({ timezone: "Asia/Tokyo", nextRunAt: expect.stringContaining("-12-31T15:00") });
  expect(warning).toContain("cockpit daemon install");
  const outputIn = async (home: Cockpit) =>
    (await home.reportAfter((await home.ok("autorun", "run", autorun.id)).autorun.lastTaskId, 0)).message;

  const backup = join(cockpit.machine.root, "backup");
  await cockpit.ok("backup", backup);
  expect(await outputIn(cockpit)).toContain("token=hunter2");
  expect(readFileSync(join(backup, "cockpit.db"), "latin1")).not.toContain("hunter2");
  const restored = cockpit.with({ env: { COCKPIT_HOME: backup } });
  expect((await restored.ok("autorun", "list")).autoruns).toMatchObject([{ enabled: false, nextRunAt: null }]);
  expect(await outputIn(restored)).toContain("token=.");
  await restored.stop();
});
