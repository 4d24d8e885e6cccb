import { invalidArgument } from "../../contract/errors.ts";
import type { Handlers, Output, RouteName } from "../../contract/handler.ts";
import { agentSettings, generalSettings, isSecret } from "../../settings/definitions.ts";
import type { Database } from "../../store/database.ts";
import { knownAgentIds, type Services } from "../../tasks/index.ts";

type SystemPrompt = Output<"system-prompt.add">;
type Names = Extract<RouteName, `${"settings" | "system-prompt"}.${string}`>;

export function findSystemPrompt(database: Database, name: string): SystemPrompt {
  const prompt = database.document<SystemPrompt>("SELECT body FROM system_prompts WHERE name = ?", name);
  if (!prompt) throw invalidArgument(`There is no system prompt ${name}. See \`cockpit system-prompt list\`.`);
  return prompt;
}

export function settingsHandlers({ settings, records: { database } }: Services): Handlers<Names> {
  function show(key: string): { key: string; value: unknown } {
    const value = settings.value(key);
    return { key, value: isSecret(key) && value ? "(hidden)" : value };
  }
  function set(key: string, value: unknown): { key: string; value: unknown } {
    settings.update({ [key]: value });
    return show(key);
  }
  return {
    "settings.list"() {
      const names = Object.keys(agentSettings);
      const perAgent = knownAgentIds(settings).flatMap((id) => names.map((name) => `agents.${id}.${name}`));
      return Object.fromEntries([...Object.keys(generalSettings), ...perAgent].map((key) => [key, show(key).value]));
    },
    "settings.get": ({ key }) => show(key),
    "settings.set": ({ key, value }) => set(key, value),
    "settings.reset": ({ key }) => set(key, undefined),
    "settings.update"({ values, reset }) {
      const changes = { ...Object.fromEntries(reset.map((key) => [key, undefined])), ...values };
      settings.update(changes);
      return Object.fromEntries(Object.keys(changes).map((key) => [key, show(key).value]));
    },
    "system-prompt.add"(prompt) {
      database.run("REPLACE INTO system_prompts VALUES (?, ?)", prompt.name, JSON.stringify(prompt));
      return prompt;
    },
    "system-prompt.list": () => database.documents("SELECT body FROM system_prompts ORDER BY name"),
    "system-prompt.remove": ({ name }, call) =>
      call.once(() => {
        const prompt = findSystemPrompt(database, name);
        database.run("DELETE FROM system_prompts WHERE name = ?", name);
        return prompt;
      }),
  };
}
