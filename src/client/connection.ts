// Reaching the daemon: starting it on demand, and retrying if it dies.
import { existsSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { missingProgram, release } from "../contract/built.ts";
import { CockpitError, daemonStopped, errorOf } from "../contract/errors.ts";
import { cockpitHome, type HomePaths, pathsIn } from "../contract/home.ts";
import type { CallContext, Success } from "../contract/wire.ts";
import { doorIn, type Exchange, exchange } from "./exchange.ts";

const RETRY_FOR_MS = 30_000;
const RETRY_MS = 25;
const RELAUNCH_MS = 500;
/** A connection that lasted this long was a working one, so the retry period starts again when it breaks. */
const STEADY_MS = 2000;

export interface Attempt {
  route: string;
  body: object;
  context: CallContext;
}

/** Whether a daemon has answered this command or viewer. If so, its later calls do not restart one that was stopped. */
export interface Contact {
  isMade: boolean;
}

export interface ConnectionOptions {
  contact?: Contact;
  mayStart?: boolean;
  signal?: AbortSignal;
  home?: string;
}

export class Connection {
  readonly paths: HomePaths;
  readonly contact: Contact;
  private readonly mayStart: boolean;
  protected readonly signal: AbortSignal | undefined;
  private launchedAt = 0;

  constructor({ mayStart, signal, home = cockpitHome(), contact = { isMade: false } }: ConnectionOptions = {}) {
    this.paths = pathsIn(home);
    this.contact = contact;
    this.mayStart = mayStart ?? process.env.COCKPIT_AUTOSTART !== "0";
    this.signal = signal;
  }

  /** The same connection, whose calls end when the signal fires. */
  until(signal: AbortSignal): Connection {
    const { mayStart, contact, paths } = this;
    return new Connection({ mayStart, contact, signal, home: paths.root });
  }

  /** One try, which starts no daemon. */
  async tryOnce({ route, body, context }: Attempt): Promise<Success | "absent" | "cut"> {
    this.signal?.throwIfAborted();
    const canReplace = this.mayStart && !missingProgram();
    const json = JSON.stringify({ ...body, context: { ...context, release: canReplace ? release : undefined } });
    const send = (): Promise<Exchange> => exchange(this.paths.socket, route, json, this.signal);
    let result = await send();
    if (result.kind === "refused" && result.code === "ENOENT" && existsSync(this.paths.runtime)) {
      if (await (await import("./silence.ts")).untilSocketIsBack(this.paths)) result = await send();
    }
    if (result.kind === "cut") return "cut";
    if (result.kind === "silent") {
      if (!context.key) throw result.error;
      const doubt = "The change may still be made, so check before repeating it.";
      throw new CockpitError("outcome_unknown", `${result.error.message} ${doubt}`);
    }
    if (result.kind === "replied") {
      this.contact.isMade = true;
      if (result.reply.ok) return result.reply;
      throw errorOf(result.reply);
    }
    if (result.code !== "EPERM" && result.code !== "EACCES") return "absent";
    throw new CockpitError(
      "cockpit_unreachable",
      `A sandbox or file permission blocks ${this.paths.socket}. Run the command again with your agent's approval to leave its sandbox, or use the cockpit MCP tools.`,
    );
  }

  /**
   * Tries until there is a reply. `next` gives each try, and is told whether an earlier one was cut off. Null means
   * that one was, and that no daemon could be reached since.
   */
  async sendWithRetry(next: (wasCut: boolean) => Attempt): Promise<Success | null> {
    let wasCut = false;
    let giveUpAt = Date.now() + RETRY_FOR_MS;
    while (Date.now() < giveUpAt) {
      const triedAt = Date.now();
      const attempt = next(wasCut);
      const result = await this.tryOnce(attempt);
      if (typeof result === "object") return result;
      if (result === "cut" && (!wasCut || Date.now() - triedAt > STEADY_MS)) giveUpAt = Date.now() + RETRY_FOR_MS;
      wasCut ||= result === "cut";
      if (result === "absent" && this.wasStopped()) {
        if (wasCut && attempt.context.key) return null;
        throw daemonStopped();
      }
      await (result === "absent" ? this.beforeRetry(wasCut) : delay(RETRY_MS));
    }
    if (!wasCut) throw this.unreachable();
    return null;
  }

  unreachable(): CockpitError {
    return new CockpitError("cockpit_unreachable", `The daemon did not answer for 30 s. See ${this.paths.log}.`);
  }

  /** Whether the daemon that answered before has since been stopped on purpose, or has lost its home. */
  protected wasStopped(): boolean {
    const { root, stopped, database } = this.paths;
    return this.contact.isMade && !doorIn(root) && (existsSync(stopped) || !existsSync(database));
  }

  /** What comes between a try that found no daemon and the next. */
  protected async beforeRetry(wasCut: boolean): Promise<void> {
    if (!this.mayStart && !wasCut) {
      const message =
        "The daemon is not running, and COCKPIT_AUTOSTART=0 forbids starting it. Run `cockpit daemon start`.";
      throw new CockpitError("cockpit_unreachable", message);
    }
    // In a sandbox, the keeper outside starts the daemon.
    if (!this.mayStart || doorIn(this.paths.root) || Date.now() - this.launchedAt <= RELAUNCH_MS)
      return delay(RETRY_MS);
    const { launchDaemon } = await import("./launch.ts");
    const outcome = await launchDaemon(this.paths).catch((error: unknown) => (wasCut ? null : Promise.reject(error)));
    this.launchedAt = outcome === "listening" ? 0 : Date.now();
  }
}
