// The entry point for --host and --all-hosts, loaded only when one of them is given.
import type { Client } from "../../client/client.ts";
import { hostNamed } from "../../client/ssh/aliases.ts";
import { Link } from "../../client/ssh/remote-client.ts";
import { TASK_ID_VARIABLE } from "../../contract/caller.ts";
import { invalidArgument } from "../../contract/errors.ts";
import type { Command } from "../../contract/manifest.ts";
import { tasksByHost } from "../human/remote.ts";
import { paint, print } from "../human/text.ts";
import { isForPerson, printAnswer } from "../json-output.ts";
import type { Invocation } from "../parse.ts";
import { namesFolder } from "../run-here.ts";
import { isRunHere } from "../short-commands.ts";
import { listEverywhere } from "./all-hosts.ts";
import { prepareRemoteCommand } from "./prepare-command.ts";

export async function runRemotely(
  commands: Command[],
  given: Invocation,
  words: string[],
  carryOut: (client: Client, invocation: Invocation) => Promise<void>,
): Promise<void> {
  const { host, allHosts } = given.values;
  const isPerson = isForPerson(given.wantsJson);
  if (allHosts && host !== undefined) throw invalidArgument("--host and --all-hosts conflict. Use one of them.");
  if (isRunHere(given.command) && !namesFolder(given.values)) {
    throw invalidArgument(`There is no present folder on ${host}. Add --directory or --project.`);
  }
  if (given.command.name === "task.open") {
    throw invalidArgument(`That folder is on ${host}, where your editor is not. \`cockpit path\` prints it.`);
  }
  if (allHosts) {
    const merged = await listEverywhere(commands, given, words, isPerson);
    return isPerson ? print(tasksByHost(merged)) : printAnswer(given, merged);
  }
  // ssh may ask for a passphrase, or about a new host key, only where a person can answer.
  const link = new Link(hostNamed(String(host)), process.stderr.isTTY === true && !process.env[TASK_ID_VARIABLE]);
  const { client, invocation } = await prepareRemoteCommand(commands, given.command, words, link);
  if (isPerson) print(paint("dim", `On ${host}. Add --host ${host} to any command shown below.`));
  await carryOut(client, invocation);
}
