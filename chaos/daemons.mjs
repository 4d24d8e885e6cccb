// Plays the service manager: starts one daemon after another, each with its death arranged.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { cliPath, MARK_VARIABLE, SUPERVISOR_MARK } from "./kit.mjs";

const AT_RANDOM = "at a random moment";
const RANDOM_LIFE_MS = 600;
const PATIENCE_MS = 90_000;
/** The log's lines about starts, stops and recoveries, which are no sign of a fault. */
const INFO_LINES = /^\S+Z info .*\n/gm;

/** Each point of `trap.cjs`, with the most times that a daemon may pass it before it dies there. */
const mostPasses = {
  [AT_RANDOM]: 0,
  "during recovery": 3,
  "before any commit": 8,
  "after any commit": 8,
  "after committing a command": 1,
  "after committing an input": 2,
  "after committing an effect": 0,
  "after committing a report": 2,
  "after writing to a keeper": 2,
  "after starting a keeper": 0,
  "after starting git on a worktree": 1,
  "after signalling a process": 1,
  "before recording an effect as done": 1,
  "before a reply": 4,
};

export const killPoints = Object.keys(mostPasses);

export class Daemons {
  kills = Object.fromEntries(killPoints.map((point) => [point, 0]));
  /** Everything that the daemons logged, except `info` lines. */
  complaints = "";

  constructor(environment) {
    const { PATH, HOME, SHELL, LANG, COCKPIT_HOME } = environment;
    this.environment = { PATH, HOME, SHELL, LANG, COCKPIT_HOME, [MARK_VARIABLE]: SUPERVISOR_MARK };
    this.expectNext();
  }

  /** `listening` settles once a daemon takes commands. */
  expectNext() {
    this.listening = new Promise((resolve) => {
      this.onListening = resolve;
    });
  }

  /** Settles when this daemon has died, with the point that it died at, if any. */
  async live(trap = { point: "nowhere" }) {
    const args = ["--require", join(import.meta.dirname, "trap.cjs"), join(dirname(cliPath), "daemon.cjs")];
    const env = { ...this.environment, CHAOS_TRAP: JSON.stringify(trap) };
    const daemon = spawn(process.execPath, args, { env, stdio: ["ignore", "pipe", "pipe", "pipe"] });
    this.current = daemon;
    let hasListened = false;
    daemon.stdout.once("data", (notice) => {
      hasListened = String(notice).includes('"listening"');
      if (hasListened) this.onListening();
      else this.complaints += notice;
    });
    const [log, point] = await Promise.all([text(daemon.stderr), text(daemon.stdio[3]), once(daemon, "close")]);
    this.complaints += log.replace(INFO_LINES, "");
    if (hasListened) this.expectNext();
    return point;
  }

  async dieAt(point, dice) {
    const life = this.live({ point, passes: dice.below(mostPasses[point] + 1) });
    const daemon = this.current;
    const lifetime = point === AT_RANDOM ? dice.below(RANDOM_LIFE_MS) : PATIENCE_MS;
    let timer;
    daemon.stdout.once("data", () => {
      timer = setTimeout(() => daemon.kill("SIGKILL"), lifetime);
    });
    const reached = await life;
    clearTimeout(timer);
    if (!reached && !daemon.killed) throw new Error(`A daemon died by itself.\n${this.complaints}`);
    if (!reached && point !== AT_RANDOM) throw new Error(`No daemon came to the point "${point}".`);
    this.kills[point] += 1;
  }

  /** Goes round all the points, each time in a new order. */
  async kill(times, dice, signal, onKill) {
    for (let done = 0, round = []; done < times && !signal.aborted; onKill(++done)) {
      if (round.length === 0) round = dice.shuffled(killPoints);
      await this.dieAt(round.pop(), dice);
    }
  }
}
