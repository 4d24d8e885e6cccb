// Prints Cockpit's speed as ratios to `node -e 0`, and the daemon's memory. See docs/performance.md.
import { execFileSync, spawnSync } from "node:child_process";
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync, writeSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";

const ROUNDS = 41;
const MB = 1024 * 1024;
const root = join(import.meta.dirname, "..");
const scratch = mkdtempSync(join(tmpdir(), "cockpit-bench-"));
const env = { PATH: process.env.PATH, HOME: scratch, TMPDIR: scratch, COCKPIT_HOME: join(scratch, "home") };

function node(...args) {
  const startedAt = performance.now();
  const { status, stdout } = spawnSync(process.execPath, args, { env, cwd: scratch, encoding: "utf8" });
  if (status !== 0) throw new Error(`${args.join(" ")} failed: ${stdout}`);
  return { milliseconds: performance.now() - startedAt, data: stdout && JSON.parse(stdout).data };
}

const cockpit = (...args) => node(join(root, "dist/cockpit.cjs"), ...args);
const median = (numbers) => numbers.toSorted((one, other) => one - other)[numbers.length >> 1];
const row = (name, value, target, unit) =>
  console.log(
    `${name.padEnd(34)}${value.toFixed(2).padStart(7)} ${unit.padEnd(3)} target ${target}${value > target ? "  MISSED" : ""}`,
  );

/** Turn about with the baseline, so that a change in the machine's load touches both. */
function ratio(name, target, command, afterwards = () => {}) {
  const [baseline, measured] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    baseline.push(node("-e", "0").milliseconds);
    const { milliseconds, data } = cockpit(...command);
    measured.push(milliseconds);
    afterwards(data);
  }
  row(
    `${name} (${median(measured).toFixed(0)} / ${median(baseline).toFixed(0)} ms)`,
    median(measured) / median(baseline),
    target,
    "x",
  );
}

const memoryOf = (pid, field) =>
  Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;

function attachmentGrowth(pid, taskId) {
  const path = join(scratch, "large.txt");
  const file = openSync(path, "w");
  for (let written = 0; written < 512; written++) writeSync(file, Buffer.alloc(MB, "text "));
  closeSync(file);
  // This resets the peak, so that it belongs to the attachment.
  writeFileSync(`/proc/${pid}/clear_refs`, "5");
  const before = memoryOf(pid, "VmRSS");
  cockpit("task", "send", taskId, "--text", "Read this", "--media", path, "--wait", "--check");
  return memoryOf(pid, "VmHWM") - before;
}

try {
  console.log(`Node ${process.versions.node}, ${cpus().length} x ${cpus()[0].model}, medians of ${ROUNDS}`);
  cockpit("agents", "add", "instant", "--", process.execPath, join(root, "test/kit/stand-in.mjs"));
  const run = ["task", "run", "--agent-type", "instant", "--directory", ".", "--instruction", "Hello", "--check"];
  const [{ taskId }] = Array.from({ length: 10 }, () => cockpit(...run).data);
  ratio("task list", 1.3, ["task", "list"]);
  ratio("task get", 1.3, ["task", "get", taskId]);
  ratio("send --wait", 1.6, ["task", "send", taskId, "--text", "Hello", "--wait", "--check"]);
  ratio("task run", 4.5, run, (task) => cockpit("task", "complete", task.taskId));
  if (process.platform === "linux") {
    const { pid } = cockpit("daemon", "status").data;
    await delay(2000);
    row("idle daemon, resident", memoryOf(pid, "VmRSS"), 90, "MB");
    row("growth with a 512 MB attachment", attachmentGrowth(pid, taskId), 50, "MB");
  }
} finally {
  cockpit("daemon", "stop", "--agents");
  rmSync(scratch, { recursive: true, force: true });
}

execFileSync(process.execPath, [join(root, "bench/fleet.mjs")], { stdio: "inherit" });
