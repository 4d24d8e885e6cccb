// Prepares a command line for running on another machine.
import { posix } from "node:path";
import type { Client } from "../../client/client.ts";
import { type Link, RemoteClient } from "../../client/ssh/remote-client.ts";
import { invalidArgument } from "../../contract/errors.ts";
import type { Command, Parameter } from "../../contract/manifest.ts";
import { type Invocation, parseArguments } from "../parse.ts";

const HOME = /^~(?=\/|$)/;

/** Media and long text are read on this machine. Every other path refers to the remote machine. */
const meansThere = ({ path, commandWords, field }: Parameter): boolean =>
  Boolean(path || commandWords) && field !== "media";

const unresolved = (parameter: Parameter): Parameter =>
  meansThere(parameter) ? { ...parameter, path: undefined, commandWords: undefined } : parameter;

async function resolveThere(text: string, parameter: Parameter, link: Link, signal?: AbortSignal): Promise<string> {
  if (!parameter.path || text === parameter.keyword) return text;
  if (text.startsWith("/")) return posix.resolve(text);
  // A positional argument may be a bare name, such as a Fleet's. It is resolved against the remote home folder.
  if (HOME.test(text) || (parameter.positional && text !== "")) {
    return posix.resolve((await link.greet(signal)).userHome, text.replace(HOME, "."));
  }
  const label = parameter.positional ? parameter.value : `--${parameter.flag}`;
  throw invalidArgument(
    `${label} means a path on ${link.host.name}, so "${text}" cannot be relative. Start it with / or a quoted ~/.`,
  );
}

/** `words` are those after the command's name. */
export async function prepareRemoteCommand(
  commands: Command[],
  command: Command,
  words: string[],
  link: Link,
  signal?: AbortSignal,
): Promise<{ client: Client; invocation: Invocation }> {
  const parsed = parseArguments({ ...command, parameters: command.parameters.map(unresolved) }, words);
  const { host: _host, allHosts: _allHosts, ...values } = parsed.values;
  if (values.smartRouting) {
    throw invalidArgument("--smart-routing does not work with --host. Choose with --agent-type.");
  }
  for (const parameter of command.parameters.filter((one) => meansThere(one) && one.field in values)) {
    const given = [values[parameter.field] as string | string[]].flat();
    const paths = await Promise.all(given.map((text) => resolveThere(text, parameter, link, signal)));
    values[parameter.field] = parameter.repeated ? paths : paths[0];
  }
  return { client: new RemoteClient(commands, link, signal), invocation: { ...parsed, values } };
}
