// What a long line of waiting turns costs.
import { setTimeout as delay } from "node:timers/promises";
import { AGENT, memoryOf, processesOfTasks, readsMemory, report, withCockpit } from "./kit.mjs";

const TASKS = 1000;
const REST_MS = 2000;

async function measure(cockpit) {
  const create = (instruction) =>
    cockpit.call("task.create", { instruction, agentType: AGENT, directory: cockpit.directory });
  cockpit.runTask();
  const { taskId } = await create(JSON.stringify([{ hang: true }]));
  const { daemonPid } = cockpit;
  async function atRest() {
    await delay(REST_MS);
    return { memory: memoryOf(daemonPid, "VmRSS"), processes: processesOfTasks(cockpit, daemonPid).length };
  }
  const before = await atRest();
  let last;
  for (let count = 0; count < TASKS; count++) last = await create("Hello");
  if (last.queuePosition !== TASKS) throw new Error(`The last task is number ${last.queuePosition} in line`);
  const after = await atRest();
  report(`processes of ${TASKS} waiting tasks`, after.processes - before.processes, { target: 0 });
  report("the daemon's growth, resident", after.memory - before.memory, { target: 55, unit: "MB" });

  // They wait, and are not merely dead.
  await cockpit.call("task.bump", { taskId: last.taskId });
  await cockpit.call("task.cancel", { taskId });
  const { report: ending } = await cockpit.call("task.wait", { taskId: last.taskId, since: 0 });
  if (ending?.message !== "echo: Hello") throw new Error(`The bumped task did not answer: ${ending?.message}`);
}

export default () =>
  readsMemory ? withCockpit(measure, { "limits.runningTurns": 1 }) : console.log("  Measured only on Linux.");
