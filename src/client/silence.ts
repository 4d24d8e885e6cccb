// Tells a daemon that is frozen from one that is busy, or that has nothing to say yet.
import { existsSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { DaemonSilent } from "../contract/errors.ts";
import type { HomePaths } from "../contract/home.ts";
import { findDaemon } from "./daemon-process.ts";

/** After the first few seconds the process is checked only this often, as on macOS each check runs `ps`. */
const POLL_SECONDS = 5;
/** One check could catch a process that a tracer has stopped for an instant. */
const FROZEN_POLLS = 2;
const PING_SECONDS = 20;
const TIMEOUT_SECONDS = 60;
const SOCKET_POLLS = 40;
const SOCKET_POLL_MS = 50;

const ADVICE = "Run `cockpit daemon restart`; agents go on.";

/** Counts seconds in place of reading a clock, as this process or the whole machine may have been asleep too. */
class Silence {
  seconds = 0;
  private frozenPolls = 0;

  constructor(private readonly paths: HomePaths) {}

  /** Throws if the daemon is frozen, or has been silent for too long. */
  async waitOneSecond(signal?: AbortSignal): Promise<void> {
    await delay(1000, null, { signal });
    this.seconds += 1;
    if (this.seconds >= TIMEOUT_SECONDS) {
      throw new DaemonSilent(
        `The daemon has not answered for ${this.seconds} s, so it is stuck or very busy. ${ADVICE}`,
      );
    }
    if (this.frozenPolls === 0 && this.seconds > POLL_SECONDS && this.seconds % POLL_SECONDS > 0) return;
    const daemon = findDaemon(this.paths);
    this.frozenPolls = daemon?.isFrozen ? this.frozenPolls + 1 : 0;
    if (this.frozenPolls < FROZEN_POLLS) return;
    throw new DaemonSilent(
      `The daemon is frozen: a signal or a debugger has stopped process ${daemon?.pid}. ${ADVICE}`,
    );
  }
}

/** Throws once the daemon has stopped answering, or the signal fires. `ping` says whether it got a reply. */
export async function watchDaemon(paths: HomePaths, ping: () => Promise<boolean>, signal: AbortSignal): Promise<never> {
  const silence = new Silence(paths);
  let isPinging = false;
  for (;;) {
    await silence.waitOneSecond(signal);
    if (isPinging || silence.seconds < PING_SECONDS) continue;
    isPinging = true;
    void ping().then((hasAnswered) => {
      isPinging = false;
      if (hasAnswered) silence.seconds = 0;
    });
  }
}

/** A live daemon makes its socket again when that is deleted. Returns whether there is one now. */
export async function untilSocketIsBack(paths: HomePaths): Promise<boolean> {
  const silence = new Silence(paths);
  for (let polls = 0; !existsSync(paths.socket) && findDaemon(paths); polls++) {
    await (polls < SOCKET_POLLS ? delay(SOCKET_POLL_MS) : silence.waitOneSecond());
  }
  return existsSync(paths.socket);
}
