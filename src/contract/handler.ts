import type { Environment } from "../helpers/environment.ts";
import type { LazyList, LazyText } from "../helpers/lazy.ts";
import type { ConversationItem } from "./items.ts";
import type { CheckedInput, Output, RouteName } from "./operations/index.ts";

export type { CheckedInput, Output, RouteName };

/** Makes a change at most once for a key. A repeat gets the first result, which must be JSON. */
export interface Once {
  /** `change` runs in the transaction that stores its result. */
  once<Result>(change: () => Result): Result;
  /** For work with slow steps, which ends by passing its change to `commit`. */
  onceSlowly<Result>(work: (commit: (change: () => Result) => Result) => Promise<Result>): Promise<Result>;
}

/** Where a request comes from. A hook's depth is the number of hooks that led to it. */
export type Origin =
  | { kind: "person" }
  | { kind: "task"; taskId: string }
  | { kind: "hook"; depth: number }
  | { kind: "schedule"; autorunId: string }
  | { kind: "fleet"; runId: string };

/** Whoever asks for something: a client's call, or a feature that acts by itself. */
export interface Requester {
  origin: Origin;
  /** The environment of the command, or else the login shell's. */
  environment(): Promise<Environment>;
  /** For a schedule's worktrees, the branch that stands for whichever is checked out by then. */
  checkedOut?: string | null;
}

/** For a feature that acts by itself, with an environment that it has kept. */
export const requesterFor = (origin: Origin, environment: Environment): Requester => ({
  origin,
  environment: async () => environment,
});

export const callingTask = ({ origin }: Requester): string | null => (origin.kind === "task" ? origin.taskId : null);

export interface Call extends Requester, Once {
  /** Fires when the client leaves or the daemon stops. */
  signal: AbortSignal;
  /** For a key that the user chose. */
  keyed(key: string): Once;
}

/** An answer as a handler may give it. The fields that can grow very large may be read only as they are sent. */
export type Sendable<Data> = Data extends object
  ? {
      [Field in keyof Data]: Field extends "message" | "text" | "diff" | "patch"
        ? Data[Field] | LazyText
        : Field extends "conversation"
          ? Data[Field] | LazyList<Sendable<ConversationItem>>
          : Sendable<Data[Field]>;
    }
  : Data;

export type Handler<Name extends RouteName> = (
  input: CheckedInput<Name>,
  call: Call,
) => Sendable<Output<Name>> | Promise<Sendable<Output<Name>>>;

export type Handlers<Names extends RouteName> = { [Name in Names]: Handler<Name> };
