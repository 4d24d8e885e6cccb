// What the routing model may choose from.
import { TERMINAL } from "../../agents/table.ts";
import type { Project } from "../../contract/views.ts";
import { isFolder } from "../../git/folders.ts";
import type { Environment } from "../../helpers/environment.ts";
import { type AccountRef, eligibleAgentIds, isInstalled, type Services } from "../../tasks/index.ts";
import type { Candidate, Place } from "./question.ts";

const RECENT_TASKS = 100;
const RECENT_FOLDERS = 20;

export type Usable = Candidate & { account: AccountRef };

export async function findCandidates(services: Services, environment: Environment): Promise<Usable[]> {
  const { settings, accounts, catalog } = services;
  const ids = eligibleAgentIds(settings).filter(
    (id) => id !== TERMINAL && settings.ofAgent(id, "enabled") && isInstalled(services, id, environment),
  );
  const asked = await Promise.allSettled(
    ids.map(async (agentType): Promise<Usable[]> => {
      const usual = accounts.forNewTasks(agentType);
      const name = usual === "auto" ? (await accounts.best(agentType, environment, null)).account : usual;
      const account = { agentType, name, environment };
      const { models, signedIn } = await catalog.factsOf(account);
      return models.length > 0 && signedIn !== false ? [{ agentType, models, account }] : [];
    }),
  );
  return asked.flatMap((result) => (result.status === "fulfilled" ? result.value : []));
}

export function findPlaces({ records }: Services, projects: Project[]): Place[] {
  const ofProjects = projects.flatMap(({ id, name, folders }) =>
    folders.map((directory) => ({ directory, projectId: id, projectName: name })),
  );
  const recent = records.tasks.list({ limit: RECENT_TASKS }).filter(({ workspace }) => workspace.kind === "given");
  const others = [...new Set(recent.map(({ workspace }) => workspace.directory))].filter(
    (folder) => !ofProjects.some(({ directory }) => directory === folder),
  );
  return [...ofProjects, ...others.slice(0, RECENT_FOLDERS).map((directory) => ({ directory }))].filter(
    ({ directory }) => isFolder(directory),
  );
}
