// What the package exports. `scripts/client-types.ts` writes its declarations.

import { loadCommands } from "../contract/built.ts";
import { CockpitError, invalidArgument } from "../contract/errors.ts";
import type { TaskEvent } from "../contract/events.ts";
import { cockpitHome } from "../contract/home.ts";
import { LONGEST_WAIT_SECONDS } from "../contract/limits.ts";
import type { Command, Parameter } from "../contract/manifest.ts";
import type { OperationName, Output } from "../contract/operations/index.ts";
import { absolutePath } from "../helpers/files.ts";
import { Client, withAbsolutePaths } from "./client.ts";
import { Connection, type Contact } from "./connection.ts";
import { isMethod, methodPathOf } from "./methods.ts";
import { hostNamed } from "./ssh/aliases.ts";
import { Link, RemoteClient } from "./ssh/remote-client.ts";

interface ConnectOptions {
  home?: string;
  host?: string;
}

/** How calls travel: over the daemon's socket, or over ssh. */
interface Transport {
  clientUntil(signal: AbortSignal, contact?: Contact): Client;
  /** Whether a path in this field is one of this machine's. */
  isOnThisMachine(parameter: Parameter): boolean;
  close(): void;
}

function overSocket(commands: Command[], home: string): Transport {
  return {
    clientUntil: (signal, contact) => new Client(commands, new Connection({ signal, contact, home })),
    isOnThisMachine: () => true,
    close: () => {},
  };
}

function overSsh(commands: Command[], host: string): Transport {
  const link = new Link(hostNamed(host), false);
  return {
    clientUntil: (signal, contact) => new RemoteClient(commands, link, signal, contact),
    isOnThisMachine: ({ field }) => field === "media",
    close: () => link.close(),
  };
}

function transportFor(commands: Command[], { home, host }: ConnectOptions): Transport {
  if (host === undefined) return overSocket(commands, home ? absolutePath(home) : cockpitHome());
  if (home) throw invalidArgument("home and host conflict, as another machine uses its own home. Give one of them.");
  return overSsh(commands, host);
}

export { CockpitError };

interface CallOptions {
  signal?: AbortSignal;
}

type Members = Record<string, unknown>;

/** The calls of one client, so that closing it can end them. */
class Calls {
  private readonly open = new Set<AbortController>();
  closed: CockpitError | undefined;

  constructor(private readonly transport: Transport) {}

  async make(command: Command, given: Members = {}, { signal }: CallOptions = {}, contact?: Contact): Promise<unknown> {
    if (this.closed) throw this.closed;
    signal?.throwIfAborted();
    const { transport } = this;
    const input = withAbsolutePaths(command.parameters.filter(transport.isOnThisMachine), given);
    const call = new AbortController();
    const stop = (): void => call.abort(signal?.reason);
    signal?.addEventListener("abort", stop);
    this.open.add(call);
    try {
      const { data } = await transport.clientUntil(call.signal, contact).perform(command.name, input, Date.now());
      // `run` and `send` would give it as a `waitError`.
      call.signal.throwIfAborted();
      return data;
    } finally {
      signal?.removeEventListener("abort", stop);
      this.open.delete(call);
    }
  }

  close(): void {
    this.closed ??= new CockpitError("cockpit_unreachable", "This client was closed. Call connect() for another.");
    for (const call of this.open) call.abort(this.closed);
    this.transport.close();
  }
}

async function* eventsOf(calls: Calls, command: Command, options: CallOptions = {}): AsyncGenerator<TaskEvent> {
  const contact = { isMade: false };
  try {
    for (let after: number | undefined; ; ) {
      const input = { after, timeout: LONGEST_WAIT_SECONDS };
      const { cursor, events } = (await calls.make(command, input, options, contact)) as Output<"task.events">;
      after = cursor;
      yield* events;
    }
  } catch (error) {
    if (!calls.closed && !options.signal?.aborted) throw error;
  }
}

function methodsFor(commands: Command[], calls: Calls): Members {
  const root: Members = {};
  for (const command of commands.filter(isMethod)) {
    const path = methodPathOf(command);
    const name = path.pop() ?? "";
    const owner = path.reduce(
      (outer, word) => Object.assign(outer, { [word]: outer[word] ?? {} })[word] as Members,
      root,
    );
    const method = (input?: Members, options?: CallOptions): Promise<unknown> => calls.make(command, input, options);
    // A method may have members too, as `ask` has `ask.list`.
    owner[name] = Object.assign(method, owner[name]);
  }
  return root;
}

export async function connect(options: ConnectOptions = {}): Promise<object> {
  const commands = loadCommands();
  const named = (name: OperationName): Command => commands.find((command) => command.name === name) as Command;
  const calls = new Calls(transportFor(commands, options));
  await calls.make(named("daemon.status")).catch((error: unknown) => {
    calls.close();
    throw error;
  });
  return {
    ...methodsFor(commands, calls),
    events: (callOptions?: CallOptions) => eventsOf(calls, named("task.events"), callOptions),
    close: async () => calls.close(),
  };
}
