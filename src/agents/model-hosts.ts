// The servers without which an agent cannot work: its model's, and the one that renews its sign-in.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../helpers/environment.ts";
import { hostRuleOfUrl } from "../helpers/hosts.ts";
import { type AccountFolder, claudeFolder, codexFolder, grokFolder, usualFolder } from "./account-folders.ts";

interface Servers {
  /** The addresses that the user has chosen in place of the usual hosts. */
  chosen(environment: Environment): (string | undefined)[];
  usual: string[];
}

function settingsText(layout: AccountFolder, name: string, environment: Environment): string {
  try {
    return readFileSync(join(usualFolder(layout, environment), name), "utf8");
  } catch {
    return "";
  }
}

/** The values of the keys that match, in JSON or TOML. A comment does not count. */
const valuesIn = (text: string, key: string): (string | undefined)[] =>
  [...text.replace(/^\s*#.*/gm, "").matchAll(new RegExp(`\\b${key}"?\\s*[=:]\\s*["']([^"']+)`, "g"))].map(
    ([, value]) => value,
  );

/** A file may describe many providers, of which only the chosen one counts. */
function codexAddresses(environment: Environment): (string | undefined)[] {
  const [top = "", ...tables] = settingsText(codexFolder, "config.toml", environment).split(/^\s*\[/m);
  const [provider] = valuesIn(top, "model_provider");
  const table = tables.find((text) => text.replaceAll('"', "").startsWith(`model_providers.${provider}]`));
  return table ? valuesIn(table, "base_url") : [environment.OPENAI_BASE_URL, ...valuesIn(top, "openai_base_url")];
}

const servers: Record<string, Servers> = {
  claude: {
    chosen: (environment) => [
      environment.ANTHROPIC_BASE_URL,
      ...valuesIn(settingsText(claudeFolder, "settings.json", environment), "ANTHROPIC_BASE_URL"),
    ],
    usual: ["api.anthropic.com", "platform.claude.com"],
  },
  codex: { chosen: codexAddresses, usual: ["api.openai.com", "auth.openai.com", "chatgpt.com"] },
  grok: {
    chosen: (environment) => valuesIn(settingsText(grokFolder, "config.toml", environment), "base_url"),
    usual: ["*.x.ai", "*.grok.com"],
  },
  gemini: {
    chosen: (environment) => [environment.GOOGLE_GEMINI_BASE_URL],
    usual: ["generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com"],
  },
  copilot: { chosen: (environment) => [environment.COPILOT_PROVIDER_BASE_URL], usual: ["*.githubcopilot.com"] },
  cockpit: { chosen: ({ OPENCODE_CONFIG_CONTENT = "" }) => valuesIn(OPENCODE_CONFIG_CONTENT, "baseURL"), usual: [] },
};

/** Empty for an agent whose servers Cockpit does not know. */
export function modelHostsOf(agentType: string, environment: Environment): string[] {
  const known = servers[agentType];
  const chosen = known?.chosen(environment).flatMap((address) => hostRuleOfUrl(address ?? "") ?? []) ?? [];
  return chosen.length > 0 ? chosen : (known?.usual.map((host) => `${host}:443`) ?? []);
}
