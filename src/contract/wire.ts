import type { Environment } from "../helpers/environment.ts";
import type { Failure } from "./errors.ts";

export interface Success<Data = unknown> {
  ok: true;
  data: Data;
  generatedAt?: string;
}
export type Reply<Data = unknown> = Success<Data> | Failure;

/** What a client says about itself, in the `context` field of a request's body. */
export interface CallContext {
  /** Makes a changing call safe to repeat. */
  key?: string;
  callerTaskId?: string;
  /** How many hooks led to the call. */
  hookDepth?: number;
  environment?: Environment;
  /** Sent by a client that can start a daemon, so that an older daemon exits and is replaced. */
  release?: Release;
}

export interface Release {
  version: string;
  builtAt: number;
}

/** The one line that a starting daemon writes for whoever launched it. */
export type StartNotice = Reply<{ outcome: "listening" | "alreadyRunning" }>;

export function isNewer(candidate: Release, running: Release): boolean {
  const order = candidate.version.localeCompare(running.version, "en", { numeric: true });
  return order === 0 ? candidate.builtAt > running.builtAt : order > 0;
}

/** A daemon that leaves for its successor exits with this, so that a service manager starts the next. */
export const MAKING_WAY_EXIT_STATUS = 75;
