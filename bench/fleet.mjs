// What a Fleet costs on top of its tasks: 200 instant nodes, against the same tasks run directly.
// The direct tasks go over the daemon's socket, so that the start-up of the CLI does not flatter the Fleet.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";

const NODES = 200;
const PARALLEL = 4;
const TARGET = 1.3;

const project = join(import.meta.dirname, "..");
const root = realpathSync(mkdtempSync(join(tmpdir(), "cockpit-bench-")));
const [home, repository] = ["home", "repository"].map((name) => join(root, name));
const environment = { PATH: process.env.PATH, HOME: root, COCKPIT_HOME: home };

const run = (program, ...args) => execFileSync(program, args, { cwd: repository, env: environment, stdio: "pipe" });
const cockpit = (...args) => run(process.execPath, join(project, "dist", "cockpit.cjs"), ...args);

async function call(route, input) {
  const outgoing = request({ socketPath: join(home, "daemon.sock"), method: "POST", path: `/v1/${route}` });
  outgoing.setHeader("content-type", "application/json").end(JSON.stringify({ ...input, context: { environment } }));
  const reply = await json((await once(outgoing, "response"))[0]);
  if (!reply.ok) throw new Error(`${route}: ${reply.error}`);
  return reply.data;
}

async function runDirectly(count) {
  let started = 0;
  async function work() {
    while (started++ < count) {
      const { taskId } = await call("task.create", { instruction: "Go", agentType: "instant", directory: repository });
      const { report } = await call("task.wait", { taskId, since: 0 });
      if (report?.stopReason !== "turn_ended") throw new Error(`Task ${taskId} did not finish: ${report?.message}`);
      await call("task.complete", { taskId });
    }
  }
  await Promise.all(Array.from({ length: PARALLEL }, work));
}

async function runFleet(fleet) {
  const { runId } = await call("fleet.run", { fleet, directory: repository });
  const { status } = (await call("fleet.wait", { runId, timeout: 600 })).run;
  if (status !== "completed") throw new Error(`The Fleet is ${status}`);
}

async function secondsOf(work) {
  const startedAt = performance.now();
  await work();
  return (performance.now() - startedAt) / 1000;
}

for (const folder of [home, repository]) mkdirSync(folder);
const instant = [process.execPath, join(project, "test", "kit", "stand-in.mjs")];
writeFileSync(join(home, "settings.json"), JSON.stringify({ "agents.instant.command": instant, keepAwake: false }));
const nodes = Object.fromEntries(Array.from({ length: NODES }, (_none, index) => [`n${index}`, { prompt: "Go" }]));
const file = join(root, "bench.yaml");
writeFileSync(file, JSON.stringify({ version: 1, max_parallel: PARALLEL, defaults: { agent: "instant" }, nodes }));
run("git", "init");
run("git", "-c", "user.name=Bench", "-c", "user.email=bench@example.test", "commit", "--allow-empty", "-m", "First");

cockpit("daemon", "start");
try {
  await runDirectly(2 * PARALLEL);
  // Half before and half after, so that a drift in the machine's speed falls on both sides.
  const before = await secondsOf(() => runDirectly(NODES / 2));
  const fleet = await secondsOf(() => runFleet(file));
  const direct = before + (await secondsOf(() => runDirectly(NODES / 2)));
  const times = `${fleet.toFixed(1)} s, against ${direct.toFixed(1)} s directly`;
  console.log(
    `Fleet of ${NODES} nodes, ${PARALLEL} at once: ${times}; ratio ${(fleet / direct).toFixed(2)} (target ${TARGET})`,
  );
} finally {
  cockpit("daemon", "stop", "--agents");
  rmSync(root, { recursive: true, force: true, maxRetries: 3 });
}
