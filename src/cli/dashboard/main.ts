// `cockpit` alone, at a terminal.
import { Client } from "../../client/client.ts";
import { Connection } from "../../client/connection.ts";
import { hostNamed } from "../../client/ssh/aliases.ts";
import { Link, RemoteClient } from "../../client/ssh/remote-client.ts";
import { toFailure } from "../../contract/errors.ts";
import type { Command } from "../../contract/manifest.ts";
import { printFailure } from "../human/answers.ts";
import { Dashboard } from "./dashboard.ts";

async function clientOn(host: string, commands: Command[]): Promise<Client> {
  const link = new Link(hostNamed(host), true);
  await link.greet();
  // A later prompt for a passphrase would compete with the dashboard for the screen and the keys.
  link.mayPrompt = false;
  return new RemoteClient(commands, link);
}

export async function showDashboard(commands: Command[], host: string | undefined): Promise<void> {
  try {
    const client = host === undefined ? new Client(commands, new Connection()) : await clientOn(host, commands);
    await new Dashboard(client, host).run();
  } catch (error) {
    printFailure(toFailure(error));
    process.exit();
  }
}
