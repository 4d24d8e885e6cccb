import { agentWithId, isBuiltIn } from "../../agents/table.ts";
import { invalidArgument } from "../../contract/errors.ts";
import type { Handlers } from "../../contract/handler.ts";
import type { Environment } from "../../contract/home.ts";
import type { Output } from "../../contract/operations/index.ts";
import { startingEnvironment } from "../environment.ts";
import { commandOf, isInstalled, knownAgentIds, requireAgent } from "../programs.ts";
import type { Services } from "../services.ts";

export function describeAgent({ settings }: Services, id: string, environment: Environment): Output<"agents.add"> {
  const { name, abilities } = agentWithId(id);
  const command = commandOf(settings, id, environment);
  return {
    id,
    name,
    command,
    enabled: settings.ofAgent(id, "enabled"),
    installed: isInstalled(settings, id, environment),
    abilities,
  };
}

function refuseBuiltIn(id: string): void {
  if (!isBuiltIn(id)) return;
  throw invalidArgument(
    `${id} is built in. Change it with the settings agents.${id}.command and agents.${id}.enabled.`,
  );
}

type Names = "agents.list" | "agents.models" | "agents.add" | "agents.remove";

export const agentHandlers = (services: Services): Handlers<Names> => ({
  async "agents.list"(_input, call) {
    const environment = await startingEnvironment(services, call);
    return knownAgentIds(services.settings).map((id) => describeAgent(services, id, environment));
  },
  async "agents.models"({ id }, call) {
    const environment = await startingEnvironment(services, call);
    requireAgent(services.settings, id, environment);
    return services.catalog.modelsOf(id, environment);
  },
  async "agents.add"({ id, command }, call) {
    refuseBuiltIn(id);
    services.settings.update({ [`agents.${id}.command`]: command });
    return describeAgent(services, id, await startingEnvironment(services, call));
  },
  "agents.remove": ({ id }, call) =>
    call.once(() => {
      refuseBuiltIn(id);
      if (!knownAgentIds(services.settings).includes(id))
        throw invalidArgument(`There is no agent ${id}. See \`cockpit agents list\`.`);
      services.settings.update({ [`agents.${id}.command`]: undefined, [`agents.${id}.enabled`]: undefined });
      return { id };
    }),
});
