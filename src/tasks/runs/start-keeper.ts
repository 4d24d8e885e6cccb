import { join } from "node:path";
import { limits } from "../../contract/limits.ts";
import { sentence } from "../../contract/sentences/index.ts";
import { SaidError } from "../../contract/sentences/said.ts";
import { isShell, type Task } from "../../core/task/task.ts";
import { MB } from "../../helpers/bytes.ts";
import { hasTerminals } from "../../keeper/system/process-table.ts";
import type { Launch } from "../../keeper/wire.ts";
import { withoutStalePaths } from "../../processes/environment.ts";
import { spawnKeeper } from "../../processes/keepers.ts";
import { confinementOf, withCommonHosts } from "../../processes/sandbox/confinement.ts";
import { confine } from "../../processes/sandbox/launch.ts";
import { recipeFolderOf } from "../../workspaces/make.ts";
import { commandLineOf } from "../agent-setup/brief-process.ts";
import type { Context } from "../context.ts";
import { cockpitVariables } from "../environment.ts";
import type { Run, StartJob } from "../records.ts";
import { needsOfAgent } from "../sandbox/agent-needs.ts";
import { FIRST_SIZE } from "./screen.ts";

/** Above the longest line, or the daemon would wait for a line's end that the keeper never reads. */
const AGENT_JOURNAL_CAP = limits.agentLineBytes + 8 * MB;
const TERMINAL_JOURNAL_CAP = 16 * MB;

/** Every process of a task starts here, so a sandboxed task has no way to run unconfined. */
function confineRun(context: Context, task: Task, run: Run, launch: Launch): Launch {
  const confinement = withCommonHosts(context, confinementOf(task.workspace));
  if (!confinement) return launch;
  return confine(context.paths, launch, confinement, run.kind === "agent" ? needsOfAgent(context, task, launch) : {});
}

export async function startKeeper(
  context: Context,
  task: Task,
  run: Run,
  { args, variables }: StartJob,
): Promise<void> {
  // A task from a backup may have been made on another system.
  if (run.kind === "terminal" && !hasTerminals()) throw new SaidError(sentence("no_terminals"));
  const own = await withoutStalePaths(context.records.tasks.inputs(task.id).environment ?? {});
  const account = { agentType: task.agent.type, name: task.agent.account.name, environment: own };
  const isSetup = run.kind === "setup";
  const { command, environment } = isSetup
    ? { command: ["/bin/sh"], environment: own }
    : await commandLineOf(context, account, run.kind === "agent" ? run.setup.systemPrompt : "");
  if (task.memory.session && !isSetup) await context.accounts.carry(task.memory.session, account);
  const directory = isSetup ? recipeFolderOf(task.workspace) : task.workspace.directory;
  const launch: Launch = {
    folder: join(context.paths.runs, run.id),
    command: [...command, ...args],
    directory,
    environment: { ...environment, ...cockpitVariables(context, task, own), ...variables, PWD: directory },
    terminal: run.kind === "terminal" ? FIRST_SIZE : null,
    sparesLeftovers: isSetup || isShell(task),
    journalCap: run.kind === "terminal" ? TERMINAL_JOURNAL_CAP : AGENT_JOURNAL_CAP,
  };
  await spawnKeeper(confineRun(context, task, run, launch));
}
