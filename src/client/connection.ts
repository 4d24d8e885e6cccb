// Reaching the daemon: starting it on demand, and riding through its death.
import { release } from "../contract/built.ts";
import { CockpitError, errorOf } from "../contract/errors.ts";
import { cockpitHome, type HomePaths, pathsIn } from "../contract/home.ts";
import type { CallContext, Success } from "../contract/wire.ts";
import { doorIn } from "./door.ts";
import { exchange } from "./exchange.ts";

const RIDE_THROUGH_MS = 30_000;
const RETRY_MS = 25;
const RELAUNCH_MS = 500;
/** A connection that lasted this long was a working one, so its end starts the count afresh. */
const STEADY_MS = 2000;

export const pause = (milliseconds: number): Promise<void> =>
  new Promise((resolve) => setTimeout(resolve, milliseconds));

export interface Attempt {
  route: string;
  body: object;
  context: CallContext;
}

export interface ConnectionOptions {
  mayStart?: boolean;
  signal?: AbortSignal;
  home?: string;
  /** By default each request has a socket of its own. */
  exchange?: typeof exchange;
}

export class Connection {
  readonly paths: HomePaths;
  private readonly exchange: typeof exchange;
  private readonly mayStart: boolean;
  protected readonly signal: AbortSignal | undefined;
  private launchedAt = 0;

  constructor({ mayStart, signal, home = cockpitHome(), ...options }: ConnectionOptions = {}) {
    this.paths = pathsIn(home);
    // Only the usual exchange knows the way out of a sandbox.
    this.exchange = options.exchange && !doorIn(home) ? options.exchange : exchange;
    this.mayStart = mayStart ?? process.env.COCKPIT_AUTOSTART !== "0";
    this.signal = signal;
  }

  /** One try, which starts no daemon. */
  async tryOnce({ route, body, context }: Attempt): Promise<Success | "absent" | "cut"> {
    this.signal?.throwIfAborted();
    const json = JSON.stringify({ ...body, context: { ...context, release: this.mayStart ? release : undefined } });
    const result = await this.exchange(this.paths.socket, route, json, this.signal);
    if (result.kind === "cut") return "cut";
    if (result.kind === "replied") {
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
  async persist(next: (wasCut: boolean) => Attempt): Promise<Success | null> {
    let wasCut = false;
    let giveUpAt = Date.now() + RIDE_THROUGH_MS;
    while (Date.now() < giveUpAt) {
      const triedAt = Date.now();
      const result = await this.tryOnce(next(wasCut));
      if (typeof result === "object") return result;
      if (result === "cut" && (!wasCut || Date.now() - triedAt > STEADY_MS)) giveUpAt = Date.now() + RIDE_THROUGH_MS;
      wasCut ||= result === "cut";
      await (result === "absent" ? this.recover(wasCut) : pause(RETRY_MS));
    }
    if (!wasCut) throw this.unreachable();
    return null;
  }

  unreachable(): CockpitError {
    return new CockpitError("cockpit_unreachable", `The daemon did not answer for 30 s. See ${this.paths.log}.`);
  }

  /** What comes between a try that found no daemon and the next. */
  protected async recover(wasCut: boolean): Promise<void> {
    if (!this.mayStart && !wasCut) {
      const message =
        "The daemon is not running, and COCKPIT_AUTOSTART=0 forbids starting it. Run `cockpit daemon start`.";
      throw new CockpitError("cockpit_unreachable", message);
    }
    // In a sandbox, the keeper outside starts the daemon.
    if (!this.mayStart || doorIn(this.paths.root) || Date.now() - this.launchedAt <= RELAUNCH_MS)
      return pause(RETRY_MS);
    const { launchDaemon } = await import("./launch.ts");
    const outcome = await launchDaemon(this.paths).catch((error: unknown) => (wasCut ? null : Promise.reject(error)));
    this.launchedAt = outcome === "listening" ? 0 : Date.now();
  }
}
