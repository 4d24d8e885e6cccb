// Which agents this machine has, and the command line of each.
import { type Agent, agentWithId, builtInAgents, COCKPIT_AGENT, TERMINAL } from "../../agents/table.ts";
import { CockpitError } from "../../contract/errors.ts";
import type { Settings } from "../../features/settings/settings.ts";
import type { Environment } from "../../helpers/environment.ts";
import { suggestNearest } from "../../helpers/nearest.ts";
import { findProgram } from "../../workspace/folders.ts";
import type { Context } from "../context.ts";
import { managedOpenCode } from "./open-code.ts";

export const knownAgentIds = (settings: Settings): string[] => [
  ...new Set([...builtInAgents.map(({ id }) => id), ...settings.idsWithCommand()]),
];

/** The agents that Cockpit may pick when nobody names one. */
export const eligibleAgentIds = (settings: Settings): string[] => [
  ...new Set([
    ...builtInAgents.filter(({ isAddable }) => !isAddable).map(({ id }) => id),
    ...settings.idsWithCommand(),
  ]),
];

export const shellOf = (environment: Environment): string =>
  [environment.SHELL, "bash"].map((shell) => shell && findProgram(shell, environment)).find(Boolean) ?? "/bin/sh";

export function commandOf(context: Context, id: string, environment: Environment): string[] {
  const chosen = context.settings.ofAgent(id, "command");
  if (chosen) return chosen;
  if (id === TERMINAL) return [shellOf(environment)];
  const managed = id === COCKPIT_AGENT && findProgram(managedOpenCode(context), environment);
  return managed ? [managed] : agentWithId(id).command;
}

export function isInstalled(context: Context, id: string, environment: Environment): boolean {
  const [program] = commandOf(context, id, environment);
  return program !== undefined && findProgram(program, environment) !== undefined;
}

const notAvailable = (message: string): CockpitError => new CockpitError("agent_not_available", message);

export function whyNotInstalled(context: Context, id: string, environment: Environment): string {
  const { name, howToInstall } = agentWithId(id);
  const [program] = commandOf(context, id, environment);
  if (!program) return `The agent ${id} was removed. Add it again with \`cockpit agents add\`.`;
  return `${name} is not installed: ${program} was not found. ${howToInstall}, or set agents.${id}.command to its path.`;
}

export const howToEnable = (id: string): string =>
  `The agent ${id} is switched off. Run \`cockpit settings set agents.${id}.enabled true\`.`;

export function requireAgent(context: Context, id: string, environment: Environment): Agent {
  const { settings } = context;
  const known = knownAgentIds(settings);
  if (!known.includes(id)) {
    throw new CockpitError(
      "invalid_argument",
      `There is no agent ${id}. ${suggestNearest(id, known)} Any ACP agent can be added with \`cockpit agents add\`.`,
    );
  }
  if (!settings.ofAgent(id, "enabled")) {
    throw notAvailable(howToEnable(id));
  }
  if (!isInstalled(context, id, environment)) throw notAvailable(whyNotInstalled(context, id, environment));
  return agentWithId(id);
}

export function defaultAgentId(context: Context, environment: Environment): string {
  const { settings } = context;
  const isUsable = (id: string): boolean =>
    id !== TERMINAL && settings.ofAgent(id, "enabled") && isInstalled(context, id, environment);
  const id = settings.get("defaultAgent") ?? eligibleAgentIds(settings).find(isUsable);
  if (id) return id;
  const { howToInstall, name } = agentWithId("claude");
  throw notAvailable(
    `No agent is installed. ${name} is one: ${howToInstall}. \`cockpit agents list\` shows the others, and --command needs none.`,
  );
}
