// What a task is told when its keeper is gone.
import { stripVTControlCharacters } from "node:util";
import { agentWithId, TERMINAL } from "../../agents/table.ts";
import { exited, fail, lose } from "../../core/failures.ts";
import type { Rule } from "../../core/rule.ts";
import { lastLines } from "../../helpers/text.ts";
import { readStderr } from "../../keeper/run-folder.ts";
import type { ExitRecord } from "../../keeper/wire.ts";
import type { Run } from "../records.ts";

const STDERR_LINES = 20;

export const stderrOf = (folder: string): string =>
  lastLines(stripVTControlCharacters(readStderr(folder)).trim(), STDERR_LINES);

export function nameOf(run: Run): string {
  if (run.kind === "setup") return "The worktree's setup command";
  return run.agentType === TERMINAL ? "The command" : agentWithId(run.agentType).name;
}

export function describeExit(exit: ExitRecord): string {
  switch (exit.kind) {
    case "exited":
      return `exited with status ${exit.code}`;
    case "signalled":
      return `was killed by ${exit.signal}`;
    case "closedInput":
      return "closed its input, and was ended";
    case "notStarted":
      return `could not be started: ${exit.reason}`;
  }
}

export function exitRule(run: Run, exit: ExitRecord | null, stderr: string, output: string): Rule {
  if (!exit) {
    return (change) =>
      lose(change, `${nameOf(run)} was lost: its keeper process was killed, or the machine restarted.`);
  }
  const cause = `${nameOf(run)} ${describeExit(exit)}.\n${stderr}`.trim();
  if (exit.kind === "notStarted") return (change) => fail(change, cause);
  return (change) => exited(change, { code: exit.kind === "exited" ? exit.code : null, cause, output });
}
