// What the package exports. `scripts/client-types.ts` writes its declarations.

import { loadCommands } from "../contract/built.ts";
import { CockpitError, invalidArgument } from "../contract/errors.ts";
import type { TaskEvent } from "../contract/events.ts";
import { cockpitHome } from "../contract/home.ts";
import { LONGEST_WAIT_SECONDS } from "../contract/limits.ts";
import type { Command } from "../contract/manifest.ts";
import type { OperationName, Output } from "../contract/operations/index.ts";
import { absolutePath } from "../helpers/files.ts";
import { Client, withAbsolutePaths } from "./client.ts";
import { Connection, type Contact } from "./connection.ts";
import { isMethod, methodPathOf } from "./methods.ts";
import { hostNamed } from "./ssh/aliases.ts";
import { Link, RemoteConnection } from "./ssh/remote-client.ts";

interface ConnectOptions {
  home?: string;
  host?: string;
}

export { CockpitError };

interface CallOptions {
  signal?: AbortSignal;
}

type Members = Record<string, unknown>;

/** The calls of one client, so that closing it can end them. */
class Calls {
  private readonly open = new Set<AbortController>();
  private readonly home: string;
  /** Null for the daemon of this machine. */
  private readonly link: Link | null;
  closed: CockpitError | undefined;

  constructor(
    private readonly commands: Command[],
    { home, host }: ConnectOptions,
  ) {
    if (home && host !== undefined) {
      throw invalidArgument("home and host conflict, as another machine uses its own home. Give one of them.");
    }
    this.home = home ? absolutePath(home) : cockpitHome();
    this.link = host === undefined ? null : new Link(hostNamed(host), false);
  }

  async make(command: Command, given: Members = {}, { signal }: CallOptions = {}, contact?: Contact): Promise<unknown> {
    if (this.closed) throw this.closed;
    signal?.throwIfAborted();
    const { commands, home, link } = this;
    // Over ssh, only media is read on this machine.
    const localFields = link ? command.parameters.filter(({ field }) => field === "media") : command.parameters;
    const input = withAbsolutePaths(localFields, given);
    const call = new AbortController();
    const stop = (): void => call.abort(signal?.reason);
    signal?.addEventListener("abort", stop);
    this.open.add(call);
    try {
      const options = { signal: call.signal, contact, home };
      const connection = link ? new RemoteConnection(link, options) : new Connection(options);
      const { data } = await new Client(commands, connection).perform(command.name, input, Date.now());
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
    this.link?.close();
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
  const calls = new Calls(commands, options);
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
