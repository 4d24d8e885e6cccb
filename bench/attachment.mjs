// Whether the largest attachment passes through the daemon without being held in it.
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { MB, memoryOf, readsMemory, report, resetPeak, withCockpit } from "./kit.mjs";

const MEGABYTES = 512;

function measure(cockpit) {
  const { taskId } = cockpit.runTask();
  const path = join(cockpit.root, "large.txt");
  for (let written = 0; written < MEGABYTES; written++) appendFileSync(path, Buffer.alloc(MB, "text "));
  const { daemonPid } = cockpit;
  resetPeak(daemonPid);
  const before = memoryOf(daemonPid, "VmRSS");
  cockpit.command("task", "send", taskId, "--text", "Read this", "--media", path, "--wait", "--check");
  const growth = memoryOf(daemonPid, "VmHWM") - before;
  report(`daemon's growth with a ${MEGABYTES} MB file`, growth, { target: 50, unit: "MB" });
}

export default () => (readsMemory ? withCockpit(measure) : console.log("  Measured only on Linux."));
