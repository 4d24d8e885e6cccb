import * as z from "zod";
import { CockpitError } from "../../contract/errors.ts";
import type { Project } from "../../contract/views.ts";
import type { Environment } from "../../helpers/environment.ts";
import { messageOf } from "../../helpers/errors.ts";
import { webRequest } from "../../helpers/web-request.ts";
import { askAgentOnce, type Services } from "../../tasks/index.ts";
import { findCandidates, findPlaces, type Usable } from "./options.ts";
import { questionFor, readChoice } from "./question.ts";

const CHOOSE_MS = 25_000;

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
  const response = await webRequest(
    `${baseUrl.replace(/\/$/, "")}/chat/completions`,
    {
      method: "POST",
      headers: { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) },
      body: JSON.stringify({ model, messages: [{ role: "user", content: question }] }),
      signal,
    },
    environment,
  );
  if (!response.ok) throw new Error(`${baseUrl} answered with status ${response.status}`);
  return completion.parse(JSON.parse(response.body)).choices[0]?.message.content ?? "";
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
