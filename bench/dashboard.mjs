// The dashboard in a real terminal, with 1,000 open tasks: how soon it draws them, and what it costs while at rest.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { spawn } from "@lydell/node-pty";
import { readsMemory, report, reportRatio, turnAbout, withCockpit } from "./kit.mjs";
import { seed } from "./seed.mjs";

const TASKS = 1000;
const ROUNDS = 15;
/** V8 tidies its heap once or twice in the first half minute after a program falls silent. */
const SETTLING_SECONDS = 30;
const RESTING_SECONDS = 10;
const MS_PER_TICK = 10;
const cliPath = join(import.meta.dirname, "..", "dist", "cockpit.cjs");

/** Resolves once the list and the chosen task's conversation are on the screen. */
function openDashboard({ environment, directory }) {
  const pty = spawn(process.execPath, [cliPath], { cols: 80, rows: 24, cwd: directory, env: environment });
  const exited = new Promise((resolve) => pty.onExit(resolve));
  const dashboard = {
    pid: pty.pid,
    output: "",
    quit() {
      pty.write("q");
      return exited;
    },
  };
  return new Promise((resolve, reject) => {
    pty.onData((data) => {
      dashboard.output += data;
      if ([`${TASKS} open`, `Task ${TASKS}`, "Item 1."].every((text) => dashboard.output.includes(text)))
        resolve(dashboard);
    });
    exited.then(() => reject(new Error(`The dashboard ended: ${dashboard.output}`)));
  });
}

/** User and system time. */
function cpuMillisecondsOf(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ");
  return (Number(fields[11]) + Number(fields[12])) * MS_PER_TICK;
}

async function measureRest(cockpit) {
  const pids = { daemon: cockpit.daemonPid };
  const dashboard = await openDashboard(cockpit);
  pids.dashboard = dashboard.pid;
  await pause(SETTLING_SECONDS * 1000);
  const before = Object.values(pids).map(cpuMillisecondsOf);
  const written = dashboard.output.length;
  await pause(RESTING_SECONDS * 1000);
  for (const [index, [name, pid]] of Object.entries(pids).entries()) {
    const target = name === "dashboard" ? 0 : undefined;
    report(`CPU of the ${name} in ${RESTING_SECONDS} s at rest`, cpuMillisecondsOf(pid) - before[index], {
      target,
      unit: "ms",
    });
  }
  report("characters that it writes in that time", dashboard.output.length - written, { target: 0 });
  await dashboard.quit();
}

async function measure(cockpit) {
  seed(cockpit, { tasks: TASKS, open: TASKS, items: TASKS * 2 });
  cockpit.command("daemon", "start");
  const dashboard = { run: () => openDashboard(cockpit), after: ({ quit }) => quit() };
  const times = await turnAbout([dashboard, () => cockpit.node("-e", "0")], ROUNDS);
  reportRatio("draws 1,000 open tasks", times, 12);
  if (readsMemory) await measureRest(cockpit);
}

export default () => withCockpit(measure);
