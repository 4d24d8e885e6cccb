// The memory of Cockpit's own processes beside each Codex: its keeper, and the server of its tools.
import { setTimeout as delay } from "node:timers/promises";
import { memoryOf, processesOfTasks, readsMemory, report } from "./kit.mjs";
import { withRealAgents } from "./real-agents.mjs";

const TASKS = 10;
const REST_MS = 2000;

async function measure({ cockpit, model }) {
  cockpit.command("daemon", "start");
  for (let count = 0; count < TASKS; count++) {
    model.calls("task_list", {}, "mcp__cockpit").thenSays("Listed.");
    const taskId = await cockpit.startTask("codex");
    const { output } = model.lastRequest.body.input.at(-1);
    if (!JSON.stringify(output).includes(taskId)) throw new Error(`Task ${taskId} could not use its tools`);
  }
  await delay(REST_MS);
  const processes = processesOfTasks(cockpit, cockpit.daemonPid);
  function eachOf(pattern) {
    const found = processes.filter(({ commandLine }) => pattern.test(commandLine));
    if (found.length !== TASKS) throw new Error(`Found ${found.length} of ${pattern} for ${TASKS} tasks`);
    return found.reduce((sum, { pid }) => sum + memoryOf(pid, "Pss"), 0) / TASKS;
  }
  const [keeper, tools] = [/keeper\.cjs/, /cockpit\.cjs\0mcp/].map(eachOf);
  const detail = `keeper ${keeper.toFixed(1)}, tools ${tools.toFixed(1)}`;
  report(`each of ${TASKS} Codex tasks, proportional set`, keeper + tools, { target: 20, unit: "MB", detail });
}

export default () => (readsMemory ? withRealAgents(measure) : console.log("  Measured only on Linux."));
