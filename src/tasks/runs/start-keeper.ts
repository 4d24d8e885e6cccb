import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { programPath } from "../../contract/built.ts";
import { limits, MB } from "../../contract/limits.ts";
import type { Task } from "../../core/task.ts";
import type { Launch } from "../../keeper/wire.ts";
import { MARK_VARIABLE, SUPERVISOR_MARK } from "../../keeper/wire.ts";
import { findProgram } from "../../workspace/folders.ts";
import type { Context } from "../context.ts";
import { cockpitVariables } from "../environment.ts";
import { commandOf, whyNotInstalled } from "../programs.ts";
import type { Run, StartEffect } from "../records.ts";
import { FIRST_SIZE } from "./screen.ts";

/** Above the longest line, or the daemon would wait for a line's end that the keeper never reads. */
const AGENT_JOURNAL_CAP = limits.agentLineBytes + 8 * MB;
const TERMINAL_JOURNAL_CAP = 16 * MB;
/** A keeper holds almost nothing, and there is one for each live agent. */
const SMALL_HEAP = ["--max-semi-space-size=1", "--v8-pool-size=1"];

function launchOf(context: Context, task: Task, run: Run, { args, variables }: StartEffect): Launch {
  const { settings, records, paths } = context;
  const own = records.tasks.inputs(task.id).environment ?? {};
  const [name = "", ...firstArgs] = run.kind === "setup" ? ["/bin/sh"] : commandOf(settings, task.agentType, own);
  const program = findProgram(name, own);
  if (!program) throw new Error(whyNotInstalled(settings, task.agentType, own));
  const directory =
    run.kind === "setup" && task.workplace.kind === "worktree" ? task.workplace.worktree.path : task.directory;
  return {
    folder: join(paths.runs, run.id),
    command: [program, ...firstArgs, ...args],
    directory,
    environment: { ...own, ...cockpitVariables(context, task, own), ...variables, PWD: directory },
    terminal: run.kind === "terminal" ? FIRST_SIZE : null,
    sparesLeftovers: run.kind !== "agent",
    journalCap: run.kind === "terminal" ? TERMINAL_JOURNAL_CAP : AGENT_JOURNAL_CAP,
  };
}

export const startKeeper = async (context: Context, task: Task, run: Run, effect: StartEffect): Promise<void> =>
  spawnKeeper(launchOf(context, task, run, effect));

/** Settles once a keeper has claimed the run's folder. Starting one twice is harmless. */
export async function spawnKeeper(launch: Launch): Promise<void> {
  const keeper = spawn(process.execPath, [...SMALL_HEAP, programPath("keeper")], {
    detached: true,
    env: { [MARK_VARIABLE]: SUPERVISOR_MARK },
    stdio: ["pipe", "pipe", "ignore"],
  });
  await once(keeper, "spawn");
  keeper.unref();
  // The environment holds secrets, so it goes through a pipe. A keeper that dies unread is found out below.
  keeper.stdin.on("error", () => {}).end(JSON.stringify(launch));
  const complaint = await text(keeper.stdout);
  if (!existsSync(launch.folder)) throw new Error(`Its keeper did not start. ${complaint}`.trim());
}
