import { invalidArgument } from "../../contract/errors.ts";
import type { Handlers } from "../../contract/handler.ts";
import type { Database } from "../../store/database.ts";

interface SystemPrompt {
  name: string;
  text: string;
}

export function findSystemPrompt(database: Database, name: string): SystemPrompt {
  const prompt = database.document<SystemPrompt>("SELECT body FROM system_prompts WHERE name = ?", name);
  if (!prompt) throw invalidArgument(`There is no system prompt ${name}. See \`cockpit system-prompt list\`.`);
  return prompt;
}

type Names = "system-prompt.add" | "system-prompt.list" | "system-prompt.remove";

export const systemPromptHandlers = (database: Database): Handlers<Names> => ({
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
