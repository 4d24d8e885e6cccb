// One run of a verification's command.

import { stripVTControlCharacters } from "node:util";
import { sentence } from "../contract/sentences/index.ts";
import type { Verification } from "../contract/views.ts";
import type { Task } from "../core/task/task.ts";
import type { Environment } from "../helpers/environment.ts";
import { type Confinement, confinementOf, withCommonHosts } from "../processes/sandbox/confinement.ts";
import { runScript } from "../processes/script.ts";
import type { Context } from "../tasks/context.ts";
import { taskVariables } from "../tasks/environment.ts";

export interface Check {
  command: string;
  directory: string;
  variables: Environment;
  confinement?: Confinement;
}

/** A recipe's command is written for the top of the worktree, like its set-up. */
export function checkOf(task: Task): Check | null {
  const { scripts, workplace } = task;
  if (!scripts?.verify) return null;
  const { command, isFromRecipe } = scripts.verify;
  const directory = isFromRecipe && workplace.kind === "worktree" ? workplace.worktree.path : task.directory;
  return { command, directory, variables: taskVariables(task), confinement: confinementOf(task) };
}

/** A second call with the same folder attaches to the first. `tree` is the files before it. */
export async function runCheck(
  context: Context,
  { command, directory, variables, confinement }: Check,
  { folder, tree, environment }: { folder: string; tree: string | null; environment: Environment },
  signal: AbortSignal,
): Promise<Verification> {
  const { paths, settings } = context;
  const seconds = settings.getOrDefault("timeouts.verifySeconds");
  const script = {
    folder,
    script: command,
    directory,
    environment: { ...environment, ...variables },
    seconds,
    sparesLeftovers: false,
    confinement: withCommonHosts(context, confinement),
  };
  const { exitCode, problem, output, timedOut } = await runScript(paths, script, signal);
  return {
    status: problem ? "failed" : "passed",
    command,
    exitCode,
    problem: timedOut && problem ? sentence("verification_timed_out", { how: problem }) : problem,
    output: stripVTControlCharacters(output).trim(),
    attempts: 1,
    tree,
  };
}
