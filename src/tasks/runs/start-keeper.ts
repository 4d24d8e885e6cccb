import { existsSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { limits } from "../../contract/limits.ts";
import { sentence } from "../../contract/sentences/index.ts";
import { isShell, type Task } from "../../core/task/task.ts";
import { MB } from "../../helpers/bytes.ts";
import { hasTerminals } from "../../keeper/system/terminal-support.ts";
import type { Launch } from "../../keeper/wire.ts";
import { takeKeeperProcess } from "../../processes/keeper-process.ts";
import { confineRun } from "../../processes/sandbox/launch.ts";
import { withoutStalePaths } from "../../processes/stale-paths.ts";
import { commandLineOf } from "../agent-setup/command-line.ts";
import type { Context } from "../context.ts";
import { cockpitVariables } from "../environment.ts";
import type { Run, StartEffect } from "../records.ts";
import { FIRST_SIZE } from "./screen.ts";

/** Above the longest line, or the daemon would wait for a line's end that the keeper never reads. */
const AGENT_JOURNAL_CAP = limits.agentLineBytes + 8 * MB;
const TERMINAL_JOURNAL_CAP = 16 * MB;

export async function startKeeper(
  context: Context,
  task: Task,
  run: Run,
  { args, variables }: StartEffect,
): Promise<void> {
  // A task from a backup may have been made on another system.
  if (run.kind === "terminal" && !hasTerminals()) throw new Error(sentence("no_terminals"));
  const own = await withoutStalePaths(context.records.tasks.inputs(task.id).environment ?? {});
  const account = { agentType: task.agentType, name: task.account.name, environment: own };
  const isSetup = run.kind === "setup";
  const { command, environment } = isSetup
    ? { command: ["/bin/sh"], environment: own }
    : await commandLineOf(context, account, run.kind === "agent" ? run.setup.systemPrompt : "");
  if (task.session && !isSetup) await context.accounts.carry(task.session, account);
  const directory = isSetup && task.workplace.kind === "worktree" ? task.workplace.worktree.path : task.directory;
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

/** Settles once a keeper has claimed the run's folder. Starting one twice is harmless. */
export async function spawnKeeper(launch: Launch): Promise<void> {
  const keeper = await takeKeeperProcess();
  // The environment holds secrets, so it goes through a pipe.
  keeper.stdin.end(JSON.stringify(launch));
  const complaint = await text(keeper.stdout);
  if (!existsSync(launch.folder)) throw new Error(sentence("keeper_not_started", { detail: complaint }).trim());
}
