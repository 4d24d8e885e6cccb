// The CPU time that Cockpit takes while its tasks do nothing, on a machine with many processes.
import { spawn } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { processesOfTasks, readsMemory, report, withCockpit } from "./kit.mjs";

const EACH = 10;
const OTHER_PROCESSES = 300;

const REST_MS = 20_000;
/** Long enough that one garbage collection, which V8 makes some time after any work, does not decide the figure. */
const MEASURED_MS = 60_000;

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const nanosecondsOf = (thread) => Number.parseInt(readFileSync(`${thread}/schedstat`, "utf8"), 10);

/** Summed over its threads. `stat` counts in steps of 10 ms, which is more than a keeper takes. */
const cpuMillisecondsOf = (pid) =>
  sum(readdirSync(`/proc/${pid}/task`).map((thread) => nanosecondsOf(`/proc/${pid}/task/${thread}`))) / 1e6;

async function reportShareOfCore(cockpit, name, target) {
  const { daemonPid } = cockpit;
  const keepers = processesOfTasks(cockpit, daemonPid).filter(({ commandLine }) => commandLine.includes("keeper.cjs"));
  if (keepers.length !== 2 * EACH) throw new Error(`Found ${keepers.length} keepers for ${2 * EACH} tasks`);
  const spent = () => [cpuMillisecondsOf(daemonPid), sum(keepers.map(({ pid }) => cpuMillisecondsOf(pid)))];
  await delay(REST_MS);
  const before = spent();
  await delay(MEASURED_MS);
  const shares = spent().map((time, index) => (100 * (time - before[index])) / MEASURED_MS);
  const detail = `daemon ${shares[0].toFixed(2)}, keepers ${shares[1].toFixed(2)}`;
  report(name, sum(shares), { target, unit: "%", detail });
}

async function measure(cockpit) {
  const shells = [];
  for (let count = 0; count < EACH; count++) {
    cockpit.runTask();
    const { taskId, report } = cockpit.command("task", "run", "--agent-type", "terminal", "--directory", ".");
    if (report?.stopReason !== "terminal_prompt") throw new Error(`Shell ${taskId} was not seen at its prompt`);
    shells.push(taskId);
  }
  await reportShareOfCore(cockpit, `${EACH} idle shells and ${EACH} idle agents`, 1);
  for (const taskId of shells) await cockpit.call("task.send", { taskId, text: "sleep 600" });
  await reportShareOfCore(cockpit, "with a silent command in each shell");
}

export default async function () {
  if (!readsMemory) return console.log("  Measured only on Linux.");
  // Each ends when its input closes, so none can outlive this process.
  const others = Array.from({ length: OTHER_PROCESSES }, () => spawn("cat", { stdio: ["pipe", "ignore", "ignore"] }));
  try {
    await withCockpit(measure);
  } finally {
    for (const other of others) other.stdin.end();
  }
}
