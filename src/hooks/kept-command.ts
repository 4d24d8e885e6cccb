// A shell script under a keeper, so that a restart of the daemon neither ends it nor starts it twice.
import { existsSync, mkdirSync, statSync } from "node:fs";
import { rm } from "node:fs/promises";
import { delimiter, join } from "node:path";
import type { Environment, HomePaths } from "../contract/home.ts";
import { MB } from "../contract/limits.ts";
import { endTree, markOf } from "../keeper/process-tree.ts";
import { readExit, readProcesses, readStderr, writeWhole } from "../keeper/run-folder.ts";
import type { ExitRecord } from "../keeper/wire.ts";
import { KeeperLink, spawnKeeper } from "../tasks/index.ts";

export interface KeptCommand {
  /** Its identity: the same folder gives the same execution. */
  folder: string;
  script: string;
  input?: string;
  directory: string;
  environment: Environment;
  seconds: number;
  sparesLeftovers: boolean;
}

export interface CommandResult {
  exitCode: number | null;
  /** The end of what it printed. */
  output: string;
  /** Null if it exited 0. */
  problem: string | null;
  timedOut: boolean;
  durationMs: number;
}

/** The keeper holds only the end of stderr, so a flood that is sent there costs no space. */
const REDIRECT = 'exec "$@" <"$0" 1>&2';

const keeperFolder = (folder: string): string => join(folder, "keeper");

export const outputOfCommand = (folder: string): string => readStderr(keeperFolder(folder));

/** Lets a script call the Cockpit that runs it. */
export const withCockpit = ({ bin, root }: HomePaths, environment: Environment): Environment => ({
  ...environment,
  PATH: [bin, environment.PATH ?? "/usr/bin:/bin"].join(delimiter),
  COCKPIT_HOME: root,
});

export async function endCommand(folder: string): Promise<void> {
  const kept = keeperFolder(folder);
  await endTree(markOf(kept), readProcesses(kept).program);
  await new KeeperLink(kept, () => {}).untilKeeperIsGone();
}

export const forgetCommand = (folder: string): Promise<void> => rm(folder, { recursive: true, force: true });

async function start({
  folder,
  script,
  input = "",
  directory,
  environment,
  sparesLeftovers,
}: KeptCommand): Promise<void> {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeWhole(folder, "input", input);
  writeWhole(folder, "script", script, 0o700);
  const interpreter = script.startsWith("#!") ? [] : ["/bin/sh"];
  await spawnKeeper({
    folder: keeperFolder(folder),
    command: ["/bin/sh", "-c", REDIRECT, join(folder, "input"), ...interpreter, join(folder, "script")],
    directory,
    environment: { ...environment, PWD: directory },
    terminal: null,
    sparesLeftovers,
    journalCap: MB,
  });
}

function problemOf(exit: ExitRecord | null): string | null {
  if (exit?.kind === "exited") return exit.code === 0 ? null : `exited with status ${exit.code}`;
  if (exit?.kind === "signalled") return `was killed by ${exit.signal}`;
  return exit?.kind === "notStarted" ? `could not be started: ${exit.reason}` : "lost its keeper process";
}

/** Starts the command, or attaches to it, and waits for its end. The signal ends it, and the wait with an error. */
export async function runCommand(command: KeptCommand, signal: AbortSignal, mayRepeat = true): Promise<CommandResult> {
  const { folder, seconds } = command;
  const kept = keeperFolder(folder);
  signal.throwIfAborted();
  if (!existsSync(kept)) await start(command);
  const startedAt = statSync(join(folder, "script")).mtimeMs;
  let timedOut = false;
  const end = (): void => void endCommand(folder);
  const timer = setTimeout(
    () => {
      timedOut = readExit(kept) === null;
      if (timedOut) end();
    },
    Math.max(0, startedAt + seconds * 1000 - Date.now()),
  );
  if (signal.aborted) end();
  signal.addEventListener("abort", end);
  await new KeeperLink(kept, () => {}).untilKeeperIsGone();
  clearTimeout(timer);
  signal.removeEventListener("abort", end);

  const exit = readExit(kept);
  if (!exit || timedOut || signal.aborted) await endCommand(folder);
  signal.throwIfAborted();
  if (!exit && !timedOut && mayRepeat) {
    // A reboot took it away.
    await forgetCommand(folder);
    return runCommand(command, signal, false);
  }
  return {
    exitCode: exit?.kind === "exited" && !timedOut ? exit.code : null,
    output: outputOfCommand(folder),
    problem: timedOut ? `was ended at its limit of ${seconds} s` : problemOf(exit),
    timedOut,
    durationMs: Math.max(0, Math.round(Date.now() - startedAt)),
  };
}
