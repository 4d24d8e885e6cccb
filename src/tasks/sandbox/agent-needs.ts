// What an agent needs in its sandbox: its model's server, and a folder of its own in place of the user's.

import { constants, copyFileSync, existsSync, mkdirSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { type AgentFolder, foldersWithoutAccounts, modelHostsOf } from "../../agents/account-folders.ts";
import { agentWithId, COCKPIT_AGENT, usualFolder } from "../../agents/table.ts";
import type { Task } from "../../core/task/task.ts";
import { canonical } from "../../git/folders.ts";
import type { Environment } from "../../helpers/environment.ts";
import type { Launch } from "../../keeper/wire.ts";
import { sandboxFolderOf } from "../../processes/sandbox/confinement.ts";
import { userHomeOf } from "../../processes/sandbox/hidden.ts";
import type { Needs } from "../../processes/sandbox/launch.ts";
import type { Context } from "../context.ts";

/** The agent can write this folder, so nothing in it is followed. */
function relink(original: string, link: string): void {
  rmSync(link, { recursive: true, force: true });
  symlinkSync(original, link);
}

/** Claude Code rewrites this file all the time, and it also names programs to start, so the sandbox gets a copy. */
function copyState(original: string, copy: string): void {
  rmSync(copy, { recursive: true, force: true });
  if (existsSync(original)) copyFileSync(original, copy, constants.COPYFILE_EXCL);
}

/**
 * An agent's folder also holds scripts that its other sessions run, under names that change with each release. So the
 * sandbox gets a new folder, with links to the real sessions and sign-in, which are writable, and to the settings.
 */
function standInFolder(layout: AgentFolder, variable: string, top: string, environment: Environment): Needs {
  const own = layout.isVariableAbove ? join(top, layout.usual) : top;
  mkdirSync(own, { recursive: true });
  const real = canonical(usualFolder(layout, environment));
  const { sessions, signIn, state } = layout;
  const [settings, writable] = [[...layout.shared, ...(layout.alsoRead ?? [])], [sessions ?? [], signIn ?? []].flat()];
  if (sessions) mkdirSync(join(real, sessions), { recursive: true, mode: 0o700 });
  // A named account's settings are themselves links, to the user's own.
  const originalOf = (name: string): string => canonical(join(real, name));
  for (const name of [...settings, ...writable]) {
    if (existsSync(originalOf(name))) relink(originalOf(name), join(own, name));
    else rmSync(join(own, name), { recursive: true, force: true });
  }
  if (state) copyState(join(environment[variable] ? real : userHomeOf(environment), state), join(own, state));
  return {
    writable: [own, ...writable.map(originalOf)],
    settings: settings.map(originalOf).filter(existsSync),
    variables: { [variable]: top },
    signIn: signIn ? { link: join(own, signIn), original: originalOf(signIn) } : undefined,
  };
}

function foldersFor(
  { paths }: Context,
  { agent: { type: agentType } }: Task,
  own: string,
  environment: Environment,
): Needs {
  const layout = agentWithId(agentType).accountFolder ?? foldersWithoutAccounts[agentType];
  if (layout?.variable) return standInFolder(layout, layout.variable, own, environment);
  if (agentType !== COCKPIT_AGENT) return {};
  const variables = { XDG_DATA_HOME: own, XDG_STATE_HOME: own, XDG_CONFIG_HOME: own };
  return { writable: [own], shown: [paths.openCode], variables };
}

export function needsOfAgent(context: Context, task: Task, { command, environment }: Launch): Needs {
  const own = join(sandboxFolderOf(context.paths, task.id), `agent-${task.agent.type}-${task.agent.account.name}`);
  mkdirSync(own, { recursive: true, mode: 0o700 });
  const needs = foldersFor(context, task, own, environment);
  // Some installers put the program in the agent's own folder, which is hidden.
  const program = dirname(canonical(command[0] ?? "/"));
  return { ...needs, shown: [...(needs.shown ?? []), program], hosts: modelHostsOf(task.agent.type, environment) };
}
