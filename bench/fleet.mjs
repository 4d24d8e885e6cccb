// What a Fleet costs on top of its tasks: 200 instant nodes, against the same tasks run directly.
// The direct tasks go over the daemon's socket, so that the start-up of the CLI does not flatter the Fleet.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { AGENT, millisecondsOf, reportRatio, withCockpit } from "./kit.mjs";

const NODES = 200;
const PARALLEL = 4;

async function runDirectly(cockpit, count) {
  let started = 0;
  async function work() {
    while (started++ < count) await cockpit.call("task.complete", { taskId: await cockpit.startTask() });
  }
  await Promise.all(Array.from({ length: PARALLEL }, work));
}

async function runFleet(cockpit, fleet) {
  const { runId } = await cockpit.call("fleet.run", { fleet, directory: cockpit.directory });
  const { status } = (await cockpit.call("fleet.wait", { runId, timeout: 600 })).run;
  if (status !== "completed") throw new Error(`The Fleet is ${status}`);
}

async function measure(cockpit) {
  const nodes = Object.fromEntries(Array.from({ length: NODES }, (_none, index) => [`n${index}`, { prompt: "Hello" }]));
  const file = join(cockpit.root, "bench.yaml");
  writeFileSync(file, JSON.stringify({ version: 1, max_parallel: PARALLEL, defaults: { agent: AGENT }, nodes }));
  const author = ["-c", "user.name=Bench", "-c", "user.email=bench@example.test"];
  cockpit.execute("git", "init");
  cockpit.execute("git", ...author, "commit", "--allow-empty", "-m", "First");

  cockpit.command("daemon", "start");
  await runDirectly(cockpit, 2 * PARALLEL);
  // Half before and half after, so that a drift in the machine's speed falls on both sides.
  const before = await millisecondsOf(() => runDirectly(cockpit, NODES / 2));
  const fleet = await millisecondsOf(() => runFleet(cockpit, file));
  const direct = before + (await millisecondsOf(() => runDirectly(cockpit, NODES / 2)));
  reportRatio(`${NODES} nodes, against direct tasks`, [fleet / 1000, direct / 1000], 1.3, "s");
}

export default () => withCockpit(measure);
