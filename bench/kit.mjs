// What the benchmark's parts share: a private Cockpit, timing, memory readings, and the printed rows.
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";

export const MB = 1024 * 1024;
export const ROUNDS = 41;
const project = join(import.meta.dirname, "..");
export const standIn = [process.execPath, join(project, "test", "kit", "stand-in.mjs")];
/** The stand-in's name in each private Cockpit. */
export const AGENT = "instant";

/** For what sends no event, such as the exit of another's child. False if the time ran out. */
export function poll(condition, seconds) {
  for (const giveUpAt = Date.now() + seconds * 1000; Date.now() < giveUpAt; ) {
    if (condition()) return true;
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
  }
  return false;
}

/** A zombie with threads left, which ps marks with l, still holds its files and their locks. */
const hasExited = (pid) =>
  /^\s*(Z(?!\S*l)|$)/.test(spawnSync("ps", ["-o", "stat=", "-p", pid], { encoding: "utf8" }).stdout);

/** The settings that add the agent `streamer`. */
export const withStreamer = {
  "agents.streamer.command": [process.execPath, join(import.meta.dirname, "streamer.mjs")],
};

/** A Cockpit with a scratch home and a bare environment. Its daemon starts with the first command. */
export class Cockpit {
  root = realpathSync(mkdtempSync(join(tmpdir(), "cockpit-bench-")));
  home = join(this.root, "home");
  /** Where commands and tasks run. */
  directory = join(this.root, "work");
  environment = { PATH: process.env.PATH, HOME: this.root, TMPDIR: this.root, COCKPIT_HOME: this.home };

  constructor(settings = {}) {
    for (const folder of [this.home, this.directory]) mkdirSync(folder);
    const all = { [`agents.${AGENT}.command`]: standIn, keepAwake: false, ...settings };
    writeFileSync(join(this.home, "settings.json"), JSON.stringify(all));
  }

  /** Runs a program to its end, and returns its output. */
  execute(program, ...args) {
    const options = { env: this.environment, cwd: this.directory, encoding: "utf8", maxBuffer: 64 * MB };
    const { status, stdout, stderr } = spawnSync(program, args, options);
    if (status !== 0) throw new Error(`${args.join(" ")} failed: ${stdout}${stderr}`);
    return stdout;
  }

  node = (...args) => this.execute(process.execPath, ...args);

  /** Runs the `cockpit` command, and returns its answer's data. */
  command = (...args) => JSON.parse(this.node(join(project, "dist", "cockpit.cjs"), ...args)).data;

  /** Runs a stand-in's first turn with `task run`. */
  runTask = () =>
    this.command("task", "run", "--agent-type", AGENT, "--directory", ".", "--instruction", "Hello", "--check");

  /** Asks a running daemon over its socket, without the start-up of the CLI. */
  async call(route, input = {}) {
    const socketPath = join(this.home, "daemon.sock");
    const outgoing = request({ socketPath, method: "POST", path: `/v1/${route}`, agent: false });
    outgoing.end(JSON.stringify({ ...input, context: { environment: this.environment } }));
    const reply = await json((await once(outgoing, "response"))[0]);
    if (!reply.ok) throw new Error(`${route}: ${reply.error}`);
    return reply.data;
  }

  /** Creates a task over the socket, and returns its id once its first turn has ended. */
  async startTask(agentType = AGENT, more = {}) {
    const { taskId } = await this.call("task.create", {
      instruction: "Hello",
      agentType,
      directory: this.directory,
      ...more,
    });
    const { report } = await this.call("task.wait", { taskId, since: 0 });
    if (report?.stopReason !== "turn_ended") throw new Error(`Task ${taskId} did not finish: ${report?.message}`);
    return taskId;
  }

  get daemonPid() {
    return this.command("daemon", "status").pid;
  }

  /** Returns once its process has gone, as the command answers a little before that. */
  stopDaemon(...flags) {
    const { pid } = this.command("daemon", "stop", ...flags);
    if (pid && !poll(() => hasExited(pid), 30)) throw new Error("The daemon did not exit");
  }

  remove() {
    this.stopDaemon("--agents");
    rmSync(this.root, { recursive: true, force: true, maxRetries: 3 });
  }
}

export async function withCockpit(work, settings) {
  const cockpit = new Cockpit(settings);
  // Daemons and agents are detached, so Ctrl-C does not reach them.
  const remove = () => cockpit.remove();
  process.once("exit", remove);
  try {
    return await work(cockpit);
  } finally {
    remove();
    process.off("exit", remove);
  }
}

export const median = (numbers) => numbers.toSorted((one, other) => one - other)[numbers.length >> 1];

export async function millisecondsOf(work) {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

/**
 * The median time of each contender. They run turn about, so that a change in the machine's load touches all.
 * A contender is a function, or `{ run, before, after }`, of which only `run` is timed.
 */
export async function turnAbout(contenders, rounds = ROUNDS) {
  const times = contenders.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, contender] of contenders.entries()) {
      const { run = contender, before, after } = contender;
      let result;
      await before?.();
      times[index].push(await millisecondsOf(async () => (result = await run())));
      await after?.(result);
    }
  }
  return times.map(median);
}

export const readsMemory = process.platform === "linux";

/** In MB: VmRSS or VmHWM of a process's status, or Pss. */
export function memoryOf(pid, field) {
  const text = readFileSync(`/proc/${pid}/${field === "Pss" ? "smaps_rollup" : "status"}`, "utf8");
  return Number(new RegExp(`^${field}:\\s*(\\d+)`, "m").exec(text)[1]) / 1024;
}

/** Found by their working folders, and not by Cockpit's own records. */
export function processesOfTasks({ root }, daemonPid) {
  return readdirSync("/proc").flatMap((pid) => {
    try {
      const isOurs = Number(pid) !== daemonPid && readlinkSync(`/proc/${pid}/cwd`).startsWith(`${root}/`);
      return isOurs ? [{ pid, commandLine: readFileSync(`/proc/${pid}/cmdline`, "utf8") }] : [];
    } catch {
      // It is no process, has just ended, or is another user's.
      return [];
    }
  });
}

/** Makes VmHWM start again from the present size. */
export const resetPeak = (pid) => writeFileSync(`/proc/${pid}/clear_refs`, "5");

/** Prints one row. A target is an upper bound, and a miss makes the benchmark exit 1. */
export function report(name, value, { target, unit = "", detail = "" }) {
  const shown = value.toFixed({ x: 2, "": 0 }[unit] ?? 1);
  const isMissed = Number(shown) > target;
  const goal = target === undefined ? "" : `target ${String(target).padEnd(5)} ${isMissed ? "MISSED" : "met"}`;
  console.log(`  ${name.padEnd(44)}${shown.padStart(7)} ${unit.padEnd(3)} ${goal.padEnd(20)} ${detail}`.trimEnd());
  if (isMissed) process.exitCode = 1;
}

export const reportRatio = (name, [measured, baseline], target, unit = "ms") =>
  report(name, measured / baseline, {
    target,
    unit: "x",
    detail: `${measured.toFixed(1)} / ${baseline.toFixed(1)} ${unit}`,
  });
