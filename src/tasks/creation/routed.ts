// What --smart-routing makes of a new task's input.
import { invalidArgument } from "../../contract/errors.ts";
import { flagOf } from "../../contract/manifest.ts";
import type { Routing } from "../../contract/views.ts";
import type { Environment } from "../../helpers/environment.ts";
import type { Services } from "../services.ts";
import type { CreateInput } from "./input.ts";
import { sourceOf } from "./workspace.ts";

const FIXED_BY_ROUTING = [
  "agentType",
  "command",
  "model",
  "effort",
  "serviceTier",
  "account",
  "uiMode",
  "systemPrompt",
  "forkFrom",
  "studio",
] as const;

export async function routed(
  services: Services,
  input: CreateInput,
  environment: Environment,
): Promise<[CreateInput, Routing | null]> {
  if (!input.smartRouting) return [input, null];
  const conflict = FIXED_BY_ROUTING.find((name) => input[name] !== undefined);
  if (conflict) throw invalidArgument(`--smart-routing and --${flagOf(conflict)} conflict. Give one of them.`);
  // A mistake here should not cost a model's answer first.
  const isPlaced = input.directory === "master" || sourceOf(services, input) !== null;
  const { projectId, ...routing } = await services.route(input.instruction ?? "", !isPlaced, environment);
  const { agentType, model, effort, directory = input.directory } = routing;
  return [
    { ...input, agentType, model, effort: effort ?? undefined, directory, project: projectId ?? input.project },
    routing,
  ];
}
