// Checks a model, effort, tier or attachment against what the agent lists, so that nothing is silently swapped.

import { agentWithId, requireAbility } from "../../agents/table.ts";
import { errorFor, sentence } from "../../contract/sentences/index.ts";
import type { Media, MediaKind, ModelChoice } from "../../contract/views.ts";
import type { AgentOptions } from "../../core/task/task.ts";
import { inspectMedia } from "../../git/media.ts";
import type { Environment } from "../../helpers/environment.ts";
import type { Catalog } from "./catalog.ts";

export interface Choice {
  agentType: string;
  options: AgentOptions;
  environment: Environment;
  account: string;
}

const SENT_BY_PATH: MediaKind[] = ["text", "document"];

/** The models to check against: the chosen one if the agent lists it, and otherwise all that it lists. */
function candidatesFor(models: ModelChoice[], model: string | null): ModelChoice[] {
  const named = models.filter(({ id, isDefault }) => (model === null ? isDefault : id === model));
  return named.length > 0 ? named : models;
}

function refuseUnlisted(what: string, value: string, listed: string[], owner: string): void {
  if (listed.includes(value)) return;
  const values = { name: owner, option: what, value };
  if (listed.length === 0) throw errorFor("unsupported", "option_not_offered", values);
  throw errorFor("unsupported", "option_unlisted", { ...values, choices: [...new Set(listed)].join(", ") });
}

/** Returns a warning for a model that the agent takes without listing it. */
export async function checkOptions(
  catalog: Catalog,
  { agentType, options, environment, account }: Choice,
): Promise<string | undefined> {
  const { model, effort, serviceTier } = options;
  if (model || effort) requireAbility(agentType, "model");
  if (serviceTier) requireAbility(agentType, "service-tier");
  const specialTier = serviceTier === "standard" ? null : serviceTier;
  if (!model && !effort && !specialTier) return undefined;

  const { name, takesAnyModel } = agentWithId(agentType);
  const models = await catalog.modelsOf(agentType, environment, account);
  const ids = models.map(({ id }) => id);
  const isUnlisted = model !== null && !ids.includes(model);
  if (isUnlisted && (!takesAnyModel || model.startsWith("-"))) refuseUnlisted("model", model, ids, name);
  const candidates = candidatesFor(models, model);
  const owner = `${name}'s ${model ? `model ${model}` : "default model"}`;
  if (effort)
    refuseUnlisted(
      "effort",
      effort,
      candidates.flatMap(({ efforts }) => efforts),
      owner,
    );
  if (specialTier) {
    const tiers = isUnlisted ? ["standard"] : candidates.flatMap(({ serviceTiers }) => serviceTiers);
    refuseUnlisted("service tier", specialTier, tiers, owner);
  }
  return isUnlisted ? sentence("model_unlisted", { name, model }) : undefined;
}

export async function checkMedia(catalog: Catalog, choice: Choice, paths: string[]): Promise<Media[]> {
  const [first] = paths;
  if (first === undefined) return [];
  const { name, abilities } = agentWithId(choice.agentType);
  const notTaken = (file: string, why: string): Error =>
    errorFor("media_rejected", "media_not_taken", { file, name, why }, "media");
  if (!abilities.includes("media")) throw notTaken(first, "takes no attachments");
  const files = await inspectMedia(paths);
  for (const file of files.filter(({ kind }) => !SENT_BY_PATH.includes(kind))) {
    const models = candidatesFor(
      await catalog.modelsOf(choice.agentType, choice.environment, choice.account),
      choice.options.model,
    );
    if (!models.some(({ media }) => media.includes(file.kind))) {
      throw notTaken(file.path, `does not take ${file.kind} files`);
    }
  }
  return files;
}
