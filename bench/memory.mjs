// What Cockpit holds while nothing happens.
import { setTimeout as delay } from "node:timers/promises";
import { memoryOf, poll, processesOfTasks, readsMemory, report, withCockpit } from "./kit.mjs";

const TASKS = 20;
const TURNS = 5;
const REST_MS = 2000;

async function measure(cockpit) {
  const taskIds = Array.from({ length: TASKS }, () => cockpit.runTask().taskId);
  async function takeTurn(taskId) {
    const { messageId } = await cockpit.call("task.send", { taskId, text: "Hello" });
    const { report } = await cockpit.call("task.wait", { taskId, messageId });
    if (report?.message !== "echo: Hello") throw new Error(`Task ${taskId} did not answer: ${report?.message}`);
    await cockpit.call("task.get", { taskId });
    await cockpit.call("task.list");
  }
  for (let turn = 0; turn < TURNS; turn++) for (const taskId of taskIds) await takeTurn(taskId);
  const { daemonPid } = cockpit;
  await delay(REST_MS);
  report("idle daemon, resident", memoryOf(daemonPid, "VmRSS"), { target: 105, unit: "MB" });

  const keepers = processesOfTasks(cockpit, daemonPid).filter(({ commandLine }) => commandLine.includes("keeper.cjs"));
  if (keepers.length !== TASKS) throw new Error(`Found ${keepers.length} keepers for ${TASKS} tasks`);
  const largest = Math.max(...keepers.map(({ pid }) => memoryOf(pid, "Pss")));
  report(`largest of ${TASKS} keepers, proportional set`, largest, { target: 15, unit: "MB" });

  cockpit.command("settings", "set", "idle.parkAfterSeconds", "1");
  poll(() => processesOfTasks(cockpit, daemonPid).length === 0, 20);
  report(`processes of ${TASKS} parked tasks`, processesOfTasks(cockpit, daemonPid).length, { target: 0 });
  // Parked, and not merely dead.
  await takeTurn(taskIds[0]);
}

export default () => (readsMemory ? withCockpit(measure) : console.log("  Measured only on Linux."));
