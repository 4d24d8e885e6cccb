// An agent's process for a short exchange, outside any task. It needs no keeper: it exits when its input closes.

import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { COCKPIT_AGENT } from "../../agents/table.ts";
import { SaidError } from "../../contract/sentences/said.ts";
import { findProgram } from "../../git/folders.ts";
import { type Environment, MARK_VARIABLE, overridden } from "../../helpers/environment.ts";
import { LineSplitter, parseObject } from "../../helpers/lines.ts";
import { endTree } from "../../keeper/process-tree.ts";
import type { AccountRef, Additions, Context } from "../context.ts";
import { commandOf, whyNotInstalled } from "./installed.ts";
import { openCodeVariables } from "./open-code.ts";

export interface CommandLine {
  command: string[];
  environment: Environment;
}

/** The command and environment that start an agent as one of its accounts, before its adapter adds to them. */
export async function commandLineOf(context: Context, account: AccountRef, systemPrompt: string): Promise<CommandLine> {
  const { agentType, environment } = account;
  const [name = "", ...firstArgs] = commandOf(context, agentType, environment);
  const program = findProgram(name, environment);
  if (!program) throw new SaidError(whyNotInstalled(context, agentType, environment));
  const { args, variables } = context.accounts.additionsFor(account);
  const own = agentType === COCKPIT_AGENT ? await openCodeVariables(context, systemPrompt, environment) : {};
  return { command: [program, ...firstArgs, ...args], environment: overridden(environment, { ...variables, ...own }) };
}

const STDERR_TAIL = 2000;

export interface Exchange {
  write(line: string): void;
  onFrame(listener: (frame: object) => void): void;
}

/** The process is ended when `talk` settles. If it ends first, the result is its error. */
export async function withBriefProcess<Result>(
  context: Context,
  account: AccountRef,
  { args, variables }: Additions,
  signal: AbortSignal,
  talk: (exchange: Exchange) => Promise<Result>,
): Promise<Result> {
  const { command, environment } = await commandLineOf(context, account, "");
  const [program = "", ...firstArgs] = command;
  const mark = randomUUID();
  const env = overridden(environment, { ...variables, [MARK_VARIABLE]: mark });
  const child = spawn(program, [...firstArgs, ...args], { cwd: context.paths.bin, env, detached: true, signal });
  const lines = new LineSplitter();
  let stderr = "";
  // A broken pipe is ignored, as the agent's exit gives a better error.
  child.stdin.on("error", () => {});
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    stderr = (stderr + text).slice(-STDERR_TAIL);
  });
  const exchange: Exchange = {
    write: (line) => child.stdin.write(line),
    onFrame: (listener) =>
      child.stdout.on("data", (chunk: Buffer) => {
        for (const frame of lines.push(chunk).map(parseObject)) if (frame) listener(frame);
      }),
  };
  return new Promise<Result>((resolve, reject) => {
    child.on("error", (error) => reject(signal.aborted ? new Error("it did not answer in time") : error));
    child.on("close", () => reject(new Error(stderr.trim() || "it exited")));
    talk(exchange).then(resolve, reject);
  }).finally(() => endTree(mark, null));
}
