/** @module-tag cli */
// Rows 16, 18 and 20: folders, environments and disks that fail.
import { execFileSync } from "node:child_process";
import { readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { expect, lacks, steps, test } from "../kit/index.ts";

test.for([false, true])(
  "a deleted working folder is named, and the task can still be closed (worktree: %s)",
  async (worktree, { cockpit }) => {
    const { taskId, directory } = await cockpit.run("Hi", { directory: cockpit.repository(), worktree });
    rmSync(directory, { recursive: true });
    for (const words of [
      ["send", taskId, { text: "Hi" }],
      ["diff", taskId],
      ["commit", taskId],
    ]) {
      expect(await cockpit.refusal("task", ...words)).toMatchObject({
        code: "directory_not_found",
        error: expect.stringContaining(directory),
      });
    }
    expect(await cockpit.task("complete", taskId)).toMatchObject({ status: "completed" });
    await cockpit.task("remove", taskId);
    expect(await cockpit.task("list", { all: true })).toEqual([]);
  },
);

test("a daemon started from inside an agent, with a bare PATH, passes none of that on", async ({ cockpit }) => {
  const inside = {
    PATH: "/nowhere",
    CLAUDECODE: "1",
    SECRET: "first",
    AGI_COCKPIT_TASK_ID: "feedbeef",
    NODE_OPTIONS: "--no-warnings",
  };
  await cockpit.with({ env: inside }).ok("daemon", "start");
  const later = cockpit.with({ env: { CODEX_THREAD_ID: "t", CLAUDE_CODE_USE_BEDROCK: "0", MINE: "kept" } });
  const { taskId, report, parentMasterId } = await later.run(steps({ env: 1 }), {
    directory: cockpit.repository(),
    worktree: true,
  });
  const environment = JSON.parse(report.message);
  expect(environment).toMatchObject({ MINE: "kept", CLAUDE_CODE_USE_BEDROCK: "0", AGI_COCKPIT_TASK_ID: taskId });
  expect(environment.PATH).toBe(`${cockpit.home}/bin:${cockpit.environment.PATH}`);
  expect(["CLAUDECODE", "SECRET", "CODEX_THREAD_ID", "NODE_OPTIONS"].filter((name) => name in environment)).toEqual([]);
  expect(parentMasterId).toBeNull();
});

test("a long home path works, and the home is its owner's alone", async ({ cockpit }) => {
  const deep = cockpit.with({ env: { COCKPIT_HOME: join(cockpit.machine.root, "長".repeat(60), "x".repeat(120)) } });
  expect((await deep.task("run", { command: "cockpit task current | grep -c taskId" })).report.message).toBe("1");
  const modes = ["", "daemon.sock", "cockpit.db"].map((name) => statSync(join(deep.home, name)).mode & 0o777);
  await deep.stop();
  expect(modes).toEqual([0o700, 0o600, 0o600]);
});

test.skipIf(lacks("prlimit"))(
  "when writes fail, commands say so, and a turn that ended meanwhile is not lost",
  async ({ cockpit, model }) => {
    const slow = model.holds();
    const { taskId } = await cockpit.create(steps({ model: 1 }));
    await slow.reached;
    const { daemonPid } = cockpit;
    const limitFiles = (bytes) => {
      for (const pid of [cockpit.daemonPid, cockpit.pidsOf(taskId).keeper])
        execFileSync("prlimit", [`--pid=${pid}`, `--fsize=${bytes}:`]);
    };
    limitFiles(0);
    slow.release("Kept safe.");
    expect(await cockpit.refusal("task", "send", taskId, { text: "Lost?" })).toMatchObject({
      status: 1,
      code: "storage_error",
    });
    expect(await cockpit.refusal("task", "create", { command: "true" })).toMatchObject({ code: "storage_error" });
    expect(await cockpit.task("list")).toMatchObject([{ id: taskId, status: "running" }]);
    expect(cockpit.daemonPid).toBe(daemonPid);

    limitFiles("unlimited");
    expect(await cockpit.reportAfter(taskId, 0)).toMatchObject({ message: "Kept safe." });
    expect(await cockpit.ask(taskId, "Next")).toMatchObject({ seq: 2, message: "echo: Next" });
  },
);

test.for([
  ["garbage", (path) => writeFileSync(path, "garbage ".repeat(1000)), "damaged"],
  ["cut to nothing", (path) => writeFileSync(path, ""), "damaged"],
  ["cut short", (path) => writeFileSync(path, readFileSync(path).subarray(0, 5000)), "damaged"],
  [
    "from a newer release",
    (path) => {
      const database = new DatabaseSync(path);
      database.exec("PRAGMA user_version = 999");
      database.close();
    },
    "newer release",
  ],
] as const)("a database that is %s is refused and left as it is", async ([, spoil, cause], { cockpit }) => {
  await cockpit.task("run", { command: "true" });
  await cockpit.stop();
  const path = join(cockpit.home, "cockpit.db");
  spoil(path);
  const spoiled = readFileSync(path);
  expect(await cockpit.refusal("task", "list")).toMatchObject({
    status: 1,
    code: "storage_error",
    error: expect.stringContaining(cause),
  });
  expect(readFileSync(path).equals(spoiled)).toBe(true);
});
