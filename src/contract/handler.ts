import type { Environment } from "../helpers/environment.ts";
import type { CheckedInput, Output, RouteName } from "./operations/index.ts";

/** Makes a change at most once for a key. A repeat gets the first result, which must be JSON. */
export interface Once {
  /** `change` runs in the transaction that stores its result. */
  once<Result>(change: () => Result): Result;
  /** For work with slow steps, which ends by passing its change to `commit`. */
  onceSlowly<Result>(work: (commit: (change: () => Result) => Result) => Promise<Result>): Promise<Result>;
}

export interface Call extends Once {
  /** The calling task, or null for the user. */
  caller: string | null;
  /** Who the client says that it is, which may be no task. */
  claimedCaller?: string;
  /** The environment of the command, or else the login shell's. */
  environment(): Promise<Environment>;
  /** Fires when the client leaves or the daemon stops. */
  signal: AbortSignal;
  /** Set when a Fleet run is the caller, and given to the tasks that it creates. */
  fleetRunId?: string;
  /** For a key that the user chose. */
  keyed(key: string): Once;
}

export type Handler<Name extends RouteName> = (
  input: CheckedInput<Name>,
  call: Call,
) => Output<Name> | Promise<Output<Name>>;

export type Handlers<Names extends RouteName> = { [Name in Names]: Handler<Name> };
