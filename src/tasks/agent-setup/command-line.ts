import { COCKPIT_AGENT } from "../../agents/table.ts";
import { findProgram } from "../../git/folders.ts";
import { type Environment, overridden } from "../../helpers/environment.ts";
import type { AccountRef, Context } from "../context.ts";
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
  if (!program) throw new Error(whyNotInstalled(context, agentType, environment));
  const { args, variables } = context.accounts.additionsFor(account);
  const own = agentType === COCKPIT_AGENT ? await openCodeVariables(context, systemPrompt, environment) : {};
  return { command: [program, ...firstArgs, ...args], environment: overridden(environment, { ...variables, ...own }) };
}
