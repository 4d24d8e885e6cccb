// How the typed client's calls travel: over the daemon's socket, or over ssh.
import { invalidArgument } from "../contract/errors.ts";
import { cockpitHome } from "../contract/home.ts";
import type { Command, Parameter } from "../contract/manifest.ts";
import { absolutePath } from "../helpers/paths.ts";
import { Client } from "./client.ts";
import { Connection, type Contact } from "./connection.ts";
import { hostNamed } from "./ssh/aliases.ts";
import { Link } from "./ssh/link.ts";
import { RemoteClient } from "./ssh/remote-client.ts";

export interface ConnectOptions {
  home?: string;
  host?: string;
}

export interface Transport {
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

export function transportFor(commands: Command[], { home, host }: ConnectOptions): Transport {
  if (host === undefined) return overSocket(commands, home ? absolutePath(home) : cockpitHome());
  if (home) throw invalidArgument("home and host conflict, as another machine uses its own home. Give one of them.");
  return overSsh(commands, host);
}
