// What a task is told when its keeper is gone.

import { stripVTControlCharacters } from "node:util";
import { agentWithId, TERMINAL } from "../../agents/table.ts";
import { sentence } from "../../contract/sentences/index.ts";
import { exited, fail, lose } from "../../core/task/failures.ts";
import type { Rule } from "../../core/task/rule.ts";
import { lastLines } from "../../helpers/text.ts";
import { readStderr } from "../../keeper/run-folder.ts";
import type { ExitRecord } from "../../keeper/wire.ts";
import { describeExit } from "../../processes/script.ts";
import type { Run } from "../records.ts";

const STDERR_LINES = 20;

export const stderrOf = (folder: string): string =>
  lastLines(stripVTControlCharacters(readStderr(folder)).trim(), STDERR_LINES);

export function nameOf(run: Run): string {
  if (run.kind === "setup") return "The worktree's setup command";
  return run.agentType === TERMINAL ? "The command" : agentWithId(run.agentType).name;
}

export function exitRule(run: Run, exit: ExitRecord | null, stderr: string, output: string): Rule {
  if (!exit) {
    return (change) => lose(change, sentence("program_lost", { program: nameOf(run) }));
  }
  const cause = `${sentence("program_ended", { program: nameOf(run), how: describeExit(exit) })}\n${stderr}`.trim();
  if (exit.kind === "notStarted") return (change) => fail(change, cause);
  return (change) => exited(change, { code: exit.kind === "exited" ? exit.code : null, cause, output });
}
