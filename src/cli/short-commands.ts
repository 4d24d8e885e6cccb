// Shorter ways to write the `task` commands. Each is the same operation under other words.
import type { Command } from "../contract/manifest.ts";
import { type CliCommand, type CliParameter, wordsOf } from "./parse.ts";

const LETTERS: Record<string, string> = { worktree: "w", agentType: "a", model: "m" };

const words: CliParameter = {
  field: "words",
  flag: "words",
  type: "string",
  positional: true,
  repeated: true,
  value: "WORDS",
  description: "What the agent should do. Without them it reads standard input, or at a terminal opens $EDITOR",
};

function inPresentFolder(parameter: CliParameter): CliParameter {
  if (parameter.field !== "directory") return parameter;
  return {
    ...parameter,
    description: "The working folder, or master for the Master Agent; by default the present one",
  };
}

const runHere = (command: Command): CliCommand => ({
  ...command,
  words: ["run"],
  summary: "Start a task in the present folder, and wait for its first report",
  example: 'run "Fix the totals" -w -a codex',
  parameters: [words, ...command.parameters.map((one) => ({ ...inPresentFolder(one), letter: LETTERS[one.field] }))],
});

export const isRunHere = (command: CliCommand): boolean => wordsOf(command).join() === "run";

const respelled = (command: Command, spelling: string[]): CliCommand => ({
  ...command,
  words: spelling,
  example: command.example.replace(wordsOf(command).join(" "), spelling.join(" ")),
});

/** `run`, `ls`, and each `task` verb that is no command of its own. */
export function shortCommands(commands: Command[]): CliCommand[] {
  const listed = commands.filter(({ routeOnly }) => !routeOnly);
  const taken = new Set(listed.map((command) => wordsOf(command)[0]));
  return listed.flatMap((command) => {
    const [group, ...verb] = wordsOf(command);
    if (group !== "task" || taken.has(verb[0])) return [];
    if (command.name === "task.run") return runHere(command);
    return [verb, ...(command.name === "task.list" ? [["ls"]] : [])].map((spelling) => respelled(command, spelling));
  });
}

export const takesSeveralIds = ({ name }: Command): boolean =>
  ["task.approve", "task.cancel", "task.resume", "task.complete", "task.remove"].includes(name);

export function withSeveralIds(command: Command): Command {
  if (!takesSeveralIds(command)) return command;
  const parameters = command.parameters.map((one) =>
    one.field === "taskId" ? { ...one, repeated: true as const, description: "One or more task ids" } : one,
  );
  return { ...command, parameters };
}
