// Whether large answers, diffs and backups hold up other requests, or pile up in the daemon.
import { execFile } from "node:child_process";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { promisify } from "node:util";
import { MB, memoryOf, millisecondsOf, readsMemory, report, withCockpit, withStreamer } from "./kit.mjs";
import { LARGE, seed } from "./seed.mjs";

const ANSWER_BYTES = 30 * MB;
const PROBE_EVERY_MS = 20;
const CLI = join(import.meta.dirname, "..", "dist", "cockpit.cjs");

const execute = promisify(execFile);

/** Runs a command whose answer is counted by `wc`, so that reading it never delays the small requests. */
async function expectAnswer({ environment, directory }, leastBytes, ...words) {
  const args = ["-c", '"$@" | wc -c', "sh", process.execPath, CLI, ...words];
  const bytes = Number((await execute("sh", args, { env: environment, cwd: directory })).stdout);
  if (bytes < leastBytes) throw new Error(`${words.join(" ")} answered with only ${bytes} bytes`);
}

/** How long the daemon's main thread has run. Unlike a request's time, this leaves out the disk and other programs. */
const computedMs = (pid) =>
  readsMemory ? Number.parseInt(readFileSync(`/proc/${pid}/schedstat`, "utf8"), 10) / 1e6 : 0;

/** Reports the slowest of the small requests that are made beside `work`. Each is a change, and waits for the disk. */
async function beside(cockpit, name, work, target = 250) {
  let slowest = 0;
  let busiest = 0;
  let isOver = false;
  const { daemonPid } = cockpit;
  const working = work().finally(() => (isOver = true));
  const probe = async () => {
    for (; !isOver; await delay(PROBE_EVERY_MS)) {
      const before = computedMs(daemonPid);
      slowest = Math.max(slowest, await millisecondsOf(() => cockpit.call("display", { text: "Hello" })));
      busiest = Math.max(busiest, computedMs(daemonPid) - before);
    }
  };
  const milliseconds = await millisecondsOf(() => Promise.all([working, probe()]));
  report(`beside ${name}`, slowest, {
    target,
    unit: "ms",
    detail: `at most ${busiest.toFixed(0)} ms of computing; ${(milliseconds / 1000).toFixed(1)} s in all`,
  });
}

const reportPeak = (name, pid, target = 300) =>
  readsMemory && report(`the daemon's peak: ${name}`, memoryOf(pid, "VmHWM"), { target, unit: "MB" });

const databaseMegabytes = ({ home }) => statSync(join(home, "cockpit.db")).size / MB;

async function untilSmallerThan(cockpit, megabytes) {
  for (let tries = 0; tries < 600 && databaseMegabytes(cockpit) > megabytes; tries++) await delay(100);
}

async function answers(cockpit) {
  const { pid } = cockpit.command("daemon", "start");
  // Two come as one line each, and the third in small frames.
  const whole = { agentType: "instant", text: JSON.stringify([{ big: ANSWER_BYTES }]) };
  const streamed = {
    agentType: "streamer",
    text: JSON.stringify({ lines: { count: ANSWER_BYTES / 1024, bytes: 1024 } }),
  };
  const tasks = [];
  for (const kind of [whole, whole, streamed]) tasks.push({ ...kind, id: await cockpit.startTask(kind.agentType) });
  const forEach = (wordsOf) => () =>
    Promise.all(tasks.map((task) => expectAnswer(cockpit, ANSWER_BYTES, ...wordsOf(task))));
  await beside(
    cockpit,
    "three answers of 30 MB",
    forEach(({ id, text }) => ["task", "send", id, "--text", text, "--wait"]),
    500,
  );
  await beside(cockpit, "their search indexing", () => expectAnswer(cockpit, 200, "search", "output"));
  await beside(
    cockpit,
    "task get of each",
    forEach(({ id }) => ["task", "get", id]),
  );
  await beside(
    cockpit,
    "task logs of each",
    forEach(({ id }) => ["task", "logs", id]),
  );
  await beside(cockpit, "task wait --results", () =>
    expectAnswer(cockpit, 3 * ANSWER_BYTES, "task", "wait", ...tasks.map(({ id }) => id), "--results"),
  );
  await beside(cockpit, "task list and digest", async () => {
    for (const words of [["task", "list"], ["digest"]]) await expectAnswer(cockpit, 200, ...words);
  });
  const before = databaseMegabytes(cockpit);
  await beside(cockpit, "their removal", async () => {
    for (const { id } of tasks) await cockpit.call("task.remove", { taskId: id });
    await untilSmallerThan(cockpit, 2);
  });
  report("the database after that", databaseMegabytes(cockpit), {
    target: 2,
    unit: "MB",
    detail: `from ${before.toFixed(0)} MB`,
  });
  reportPeak("answers", pid, 450);
}

async function diff(cockpit) {
  const { pid } = cockpit.command("daemon", "start");
  cockpit.execute("git", "init");
  cockpit.execute(
    "git",
    "-c",
    "user.name=Bench",
    "-c",
    "user.email=bench@localhost",
    "commit",
    "--allow-empty",
    "-m",
    "First",
  );
  const taskId = await cockpit.startTask();
  const content = Buffer.alloc(ANSWER_BYTES / 10, "A line with some 日本語 in it, and as long as most lines are.\n");
  for (let index = 0; index < 10; index++) writeFileSync(join(cockpit.directory, `${index}.txt`), content);
  await beside(cockpit, "a diff of 30 MB", () => expectAnswer(cockpit, ANSWER_BYTES, "task", "diff", taskId));
  reportPeak("diff", pid);
}

async function backup(cockpit) {
  seed(cockpit, LARGE);
  const { pid } = cockpit.command("daemon", "start");
  const name = `a backup of ${databaseMegabytes(cockpit).toFixed(0)} MB`;
  await beside(cockpit, name, () => cockpit.call("backup", { destination: join(cockpit.root, "backup") }));
  reportPeak("backup", pid);
}

export default async function large() {
  for (const measure of [answers, diff, backup]) await withCockpit(measure, withStreamer);
}
