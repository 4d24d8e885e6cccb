import { invalidArgument } from "../../contract/errors.ts";
import type { Handlers } from "../../contract/handler.ts";
import { agentSettings, generalSettings, isSecret } from "../../settings/definitions.ts";
import type { Settings } from "../../settings/settings.ts";
import type { Database } from "../../store/database.ts";

type Names = "settings.list" | "settings.get" | "settings.set" | "settings.reset" | "settings.update";

export function settingsHandlers(settings: Settings, agentIds: () => string[]): Handlers<Names> {
  const show = (key: string): { key: string; value: unknown } => {
    const value = settings.value(key);
    return { key, value: isSecret(key) && value ? "(hidden)" : value };
  };
  return {
    "settings.list"() {
      const perAgent = agentIds().flatMap((id) => Object.keys(agentSettings).map((name) => `agents.${id}.${name}`));
      return Object.fromEntries([...Object.keys(generalSettings), ...perAgent].map((key) => [key, show(key).value]));
    },
    "settings.get": ({ key }) => show(key),
    "settings.set"({ key, value }) {
      settings.update({ [key]: value });
      return show(key);
    },
    "settings.update"({ values, reset }) {
      const changes = { ...Object.fromEntries(reset.map((key) => [key, undefined])), ...values };
      settings.update(changes);
      return Object.fromEntries(Object.keys(changes).map((key) => [key, show(key).value]));
    },
    "settings.reset"({ key }) {
      settings.update({ [key]: undefined });
      return show(key);
    },
  };
}

interface SystemPrompt {
  name: string;
  text: string;
}

export function findSystemPrompt(database: Database, name: string): SystemPrompt {
  const prompt = database.document<SystemPrompt>("SELECT body FROM system_prompts WHERE name = ?", name);
  if (!prompt) throw invalidArgument(`There is no system prompt ${name}. See \`cockpit system-prompt list\`.`);
  return prompt;
}

type PromptNames = "system-prompt.add" | "system-prompt.list" | "system-prompt.remove";

export const systemPromptHandlers = (database: Database): Handlers<PromptNames> => ({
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
});
