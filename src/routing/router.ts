import * as z from "zod";
import { TERMINAL } from "../agents/table.ts";
import { CockpitError, messageOf } from "../contract/errors.ts";
import type { Environment } from "../contract/home.ts";
import type { Project } from "../contract/views.ts";
import { type AccountRef, askAgentOnce, isInstalled, knownAgentIds, type Services } from "../tasks/index.ts";
import { isFolder } from "../workspace/folders.ts";
import { type Candidate, type Place, questionFor, readChoice } from "./question.ts";

const CHOOSE_MS = 25_000;
const RECENT_TASKS = 100;
const RECENT_FOLDERS = 20;

type Usable = Candidate & { account: AccountRef };

async function findCandidates(services: Services, environment: Environment): Promise<Usable[]> {
  const { settings, accounts, catalog } = services;
  const ids = knownAgentIds(settings).filter(
    (id) => id !== TERMINAL && settings.ofAgent(id, "enabled") && isInstalled(services, id, environment),
  );
  const asked = await Promise.allSettled(
    ids.map(async (agentType): Promise<Usable[]> => {
      const account = { agentType, name: (await accounts.best(agentType, environment)).account, environment };
      const { models, signedIn } = await catalog.factsOf(account);
      return models.length > 0 && signedIn !== false ? [{ agentType, models, account }] : [];
    }),
  );
  return asked.flatMap((result) => (result.status === "fulfilled" ? result.value : []));
}

function findPlaces({ records }: Services, projects: Project[]): Place[] {
  const ofProjects = projects.flatMap(({ id, name, folders }) =>
    folders.map((directory) => ({ directory, projectId: id, projectName: name })),
  );
  const recent = records.tasks.list({ limit: RECENT_TASKS }).filter(({ workplace }) => workplace.kind === "given");
  const others = [...new Set(recent.map(({ directory }) => directory))].filter(
    (folder) => !ofProjects.some(({ directory }) => directory === folder),
  );
  return [...ofProjects, ...others.slice(0, RECENT_FOLDERS).map((directory) => ({ directory }))].filter(
    ({ directory }) => isFolder(directory),
  );
}

const completion = z.object({ choices: z.array(z.object({ message: z.object({ content: z.string().nullable() }) })) });

async function askChooser(
  services: Services,
  candidates: Usable[],
  question: string,
  environment: Environment,
  signal: AbortSignal,
): Promise<string> {
  const { settings } = services;
  const endpoint = settings.get("smartRouting.endpoint");
  if (!endpoint) {
    const named = settings.get("smartRouting.agent");
    const chooser =
      candidates.find(({ agentType }) => agentType === (named ?? settings.get("defaultAgent"))) ??
      (named ? undefined : candidates[0]);
    if (!chooser) throw new Error(`the agent ${named} in smartRouting.agent is not ready`);
    return askAgentOnce(services, chooser.account, question, signal);
  }
  const { baseUrl, model, apiKeyEnv } = endpoint;
  const key = apiKeyEnv && environment[apiKeyEnv];
  if (apiKeyEnv && !key) throw new Error(`${apiKeyEnv} is not set`);
  const response = await fetch(`${baseUrl.replace(/\/$/, "")}/chat/completions`, {
    method: "POST",
    headers: { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) },
    body: JSON.stringify({ model, messages: [{ role: "user", content: question }] }),
    signal,
  });
  if (!response.ok) throw new Error(`${baseUrl} answered with status ${response.status}`);
  return completion.parse(await response.json()).choices[0]?.message.content ?? "";
}

export const routerFor =
  (services: () => Services, allProjects: () => Project[]): Services["route"] =>
  async (instruction, choosesPlace, environment) => {
    const candidates = await findCandidates(services(), environment);
    if (candidates.length === 0) {
      throw new CockpitError(
        "smart_routing_no_candidates",
        "No agent is installed, signed in and able to list its models. See `cockpit doctor`.",
      );
    }
    const options = { candidates, places: choosesPlace ? findPlaces(services(), allProjects()) : null };
    const question = questionFor(instruction, services().settings.get("smartRouting.policy"), options);
    const signal = AbortSignal.timeout(CHOOSE_MS);
    const answer = await askChooser(services(), candidates, question, environment, signal).catch((error: unknown) => {
      const advice = "No task was made. Try again, or name the agent with --agent-type.";
      if (signal.aborted)
        throw new CockpitError(
          "smart_routing_timeout",
          `The chooser did not answer within ${CHOOSE_MS / 1000} s. ${advice}`,
        );
      throw new CockpitError("smart_routing_failed", `The chooser failed: ${messageOf(error)}. ${advice}`);
    });
    return readChoice(answer, options);
  };
