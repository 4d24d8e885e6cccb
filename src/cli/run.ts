// What `main.ts` does not handle: help, output for people, and the commands that the client carries out itself.
import { Client } from "../client/client.ts";
import { Connection } from "../client/connection.ts";
import { loadCommands, release } from "../contract/built.ts";
import { invalidArgument, toFailure } from "../contract/errors.ts";
import { workingGuide } from "../contract/guide.ts";
import type { Command } from "../contract/manifest.ts";
import { suggestNearest } from "../helpers/nearest.ts";
import { commandHelp, commandsUnder, overview } from "./help.ts";
import { printFailure, printForPerson } from "./human/answers.ts";
import { followLogs } from "./human/logs.ts";
import { watchedCommands } from "./human/watch.ts";
import { answerProgram, commandStartedAt, isForPerson, printReply } from "./json-output.ts";
import { localCommands } from "./local/index.ts";
import { inputOf } from "./long-text.ts";
import { findCommand, flagsOf, helpCommandOf, type Invocation, parseArguments, UnknownFlag, wordsOf } from "./parse.ts";
import { hostCommands } from "./remote/host-commands.ts";
import { countLeadingFlags, REMOTE_GROUPS, withHostFlags } from "./remote/host-flags.ts";

const GLOBAL_FLAGS = ["--json", "--help", "-h"];

/** Returns the help for a group of commands, or throws if the words name no command or group. */
function groupHelp(commands: Command[], words: string[]): string {
  const path = words.filter((word) => !GLOBAL_FLAGS.includes(word));
  const strange = path.findIndex((_word, index) => commandsUnder(commands, path.slice(0, index + 1)).length === 0);
  if (strange === -1) return overview(commands, path);
  const known = path.slice(0, strange);
  const spell = (command: Command): string =>
    wordsOf(command)
      .slice(0, strange + 1)
      .join(" ");
  const given = path.slice(0, strange + 1).join(" ");
  const nearest = suggestNearest(given, commandsUnder(commands, known).map(spell));
  throw invalidArgument(
    `There is no command \`${given}\`. ${nearest} See \`${["cockpit", ...known].join(" ")} --help\`.`,
  );
}

function parseOrExplain(command: Command, words: string[]): Invocation {
  try {
    return parseArguments(command, words);
  } catch (error) {
    if (!(error instanceof UnknownFlag)) throw error;
    if (error.flag === "--host") {
      throw invalidArgument(
        `--host is only for these commands: ${REMOTE_GROUPS.join(", ")}. Run others there, with ssh.`,
      );
    }
    const flags = [...command.parameters.flatMap(flagsOf), "json", "help"].map((flag) => `--${flag}`);
    throw invalidArgument(`${error.message} ${suggestNearest(error.flag, flags)} See ${helpCommandOf(command)}.`);
  }
}

async function carryOut(commands: Command[], client: Client, invocation: Invocation): Promise<void> {
  const { command, values } = invocation;
  const isPerson = isForPerson(invocation.wantsJson);
  const local = localCommands[command.name] ?? hostCommands[command.name];
  if (command.name === "task.logs" && values.follow) return followLogs(client, values, isPerson);
  if (local) {
    const data = await local(values, client, commands);
    if (data !== undefined) isPerson ? printForPerson(command.name, data) : printReply({ ok: true, data });
    return;
  }
  if (!isPerson) return answerProgram(client, invocation);
  const input = await inputOf(invocation);
  if (await watchedCommands[command.name]?.(client, input)) return;
  printForPerson(command.name, (await client.perform(command.name, input, commandStartedAt)).data);
}

async function route(commands: Command[], given: string[]): Promise<string | undefined> {
  if (given[0] === "--version" || given[0] === "-v") return release.version;
  if (given.join(" ") === "help agents") return workingGuide;
  const flagsFirst = countLeadingFlags(given);
  const words = given[0] === "help" ? [...given.slice(1), "--help"] : given.slice(flagsFirst);
  const command = findCommand(commands, words);
  if (!command) return groupHelp(commands, words);
  const rest = [...given.slice(0, flagsFirst), ...words.slice(wordsOf(command).length)];
  const invocation = parseOrExplain(command, rest);
  if (invocation.wantsHelp) return commandHelp(command);
  if (invocation.values.host === undefined && !invocation.values.allHosts) {
    await carryOut(commands, new Client(commands, new Connection()), invocation);
  } else {
    const { runRemotely } = await import("./remote/run.ts");
    await runRemotely(commands, invocation, rest, (client, there) => carryOut(commands, client, there));
  }
  return undefined;
}

export async function runCommandLine(words: string[]): Promise<void> {
  // A reader such as `head` may leave early.
  process.stdout.on("error", () => process.exit());
  try {
    const text = await route(loadCommands().map(withHostFlags), words);
    if (text !== undefined) process.stdout.write(`${text.trimEnd()}\n`);
  } catch (error) {
    const failure = toFailure(error);
    if (isForPerson(words.includes("--json"))) printFailure(failure);
    else printReply(failure);
  }
}
