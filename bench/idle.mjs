// The CPU time that Cockpit takes while its tasks do nothing, on a machine with many processes.
import { spawn } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { processesOfTasks, readsMemory, report, withCockpit } from "./kit.mjs";

const EACH = 10;
const OTHER_PROCESSES = 300;
/** V8 tidies its heap a few times in a process's first half minute. */
const REST_MS = 40_000;
const MEASURED_MS = 20_000;

/** Summed over its threads. `stat` counts in steps of 10 ms, which is more than a keeper takes. */
const cpuMillisecondsOf = (pid) =>
  readdirSync(`/proc/${pid}/task`)
    .map((thread) => Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8"), 10) / 1e6)
    .reduce((sum, time) => sum + time);

async function percentOfCore(cockpit) {
  const { daemonPid } = cockpit;
  const keepers = processesOfTasks(cockpit, daemonPid).filter(({ commandLine }) => commandLine.includes("keeper.cjs"));
  if (keepers.length !== 2 * EACH) throw new Error(`Found ${keepers.length} keepers for ${2 * EACH} tasks`);
  const spent = () => keepers.reduce((sum, { pid }) => sum + cpuMillisecondsOf(pid), cpuMillisecondsOf(daemonPid));
  await delay(REST_MS);
  const before = spent();
  await delay(MEASURED_MS);
  return (100 * (spent() - before)) / MEASURED_MS;
}

async function measure(cockpit) {
  const shells = [];
  for (let count = 0; count < EACH; count++) {
    cockpit.runTask();
    const { taskId, report } = cockpit.command("task", "run", "--agent-type", "terminal", "--directory", ".");
    if (report?.stopReason !== "terminal_prompt") throw new Error(`Shell ${taskId} was not seen at its prompt`);
    shells.push(taskId);
  }
  report(`${EACH} idle shells and ${EACH} idle agents`, await percentOfCore(cockpit), { target: 1, unit: "%" });
  for (const taskId of shells) await cockpit.call("task.send", { taskId, text: "sleep 600" });
  report("with a silent command in each shell", await percentOfCore(cockpit), { unit: "%" });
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
