// Whether the daemon holds on to anything of tasks that are gone.
import { median, memoryOf, readsMemory, reportRatio, withCockpit } from "./kit.mjs";

const [FEW, MANY] = [200, 2000];
const AT_ONCE = 4;
/** The size rises and falls with each collection of garbage, so it is read after each of the last few tasks. */
const READINGS = 50;

/** Every fourth is a terminal's command, and the others are an agent's turn. */
async function makeAndRemove(cockpit, number) {
  let taskId;
  if (number % 4 === 0) {
    ({ taskId } = await cockpit.call("task.create", { command: "echo Hello", directory: cockpit.directory }));
    await cockpit.call("task.wait", { taskId, since: 0 });
  } else {
    taskId = await cockpit.startTask();
  }
  await cockpit.call("task.get", { taskId });
  await cockpit.call("task.remove", { taskId });
}

async function measure(cockpit) {
  const { pid } = cockpit.command("daemon", "start");
  let made = 0;
  async function sizeAfter(count) {
    const sizes = [];
    async function work() {
      while (made < count) {
        await makeAndRemove(cockpit, made++);
        sizes.push(memoryOf(pid, "VmRSS"));
      }
    }
    await Promise.all(Array.from({ length: AT_ONCE }, work));
    return median(sizes.slice(-READINGS));
  }
  const few = await sizeAfter(FEW);
  reportRatio(`resident, after ${MANY} tasks against ${FEW}`, [await sizeAfter(MANY), few], 1.15, "MB");
}

export default () => (readsMemory ? withCockpit(measure) : console.log("  Measured only on Linux."));
