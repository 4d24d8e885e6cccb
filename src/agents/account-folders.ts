// Where each agent keeps a sign-in.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Environment } from "../helpers/environment.ts";
import { hostRuleOfUrl } from "../helpers/hosts.ts";

export interface AccountFolder {
  /** The variable that points the agent at another folder. */
  variable?: string;
  /** The variable names the folder that holds `usual`. */
  isVariableAbove?: true;
  /** For an agent that takes the folder as arguments instead. */
  args?(folder: string): string[];
  /** The user's own folder, under their home. */
  usual: string;
  /** API key variables, which the agent would use instead of the folder's sign-in. */
  keyVariables: string[];
  /** The user's settings, skills and instructions, which every account links to. */
  shared: string[];
  /** The subfolder that holds session files, each named after its session's id. */
  sessions?: string;
  /** The file that holds the sign-in, which the agent renews. */
  signIn?: string;
  /** The service name under which macOS holds the sign-in of a folder that `variable` names. */
  keychainService?(folder: string): string;
  /** More that the agent reads there, which a sandbox shows too. */
  alsoRead?: string[];
  /** A file of settings and state, which is in the user's home unless `variable` is set. */
  state?: string;
  loginArgs: string[];
}

export type AgentFolder = Omit<AccountFolder, "keyVariables" | "loginArgs">;

export function usualFolder({ variable, usual, isVariableAbove }: AgentFolder, environment: Environment): string {
  const chosen = variable && environment[variable];
  return chosen && !isVariableAbove ? chosen : join(chosen || (environment.HOME ?? homedir()), usual);
}

export const claudeFolder: AccountFolder = {
  variable: "CLAUDE_CONFIG_DIR",
  usual: ".claude",
  keyVariables: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
  shared: ["settings.json", "CLAUDE.md", "skills", "agents", "commands", "rules"],
  sessions: "projects",
  signIn: ".credentials.json",
  keychainService: (folder) =>
    `Claude Code-credentials-${createHash("sha256").update(folder.normalize("NFC")).digest("hex").slice(0, 8)}`,
  alsoRead: ["hooks", "plugins", "output-styles"],
  state: ".claude.json",
  loginArgs: ["auth", "login"],
};

export const codexFolder: AccountFolder = {
  variable: "CODEX_HOME",
  usual: ".codex",
  keyVariables: ["OPENAI_API_KEY", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN"],
  shared: ["config.toml", "AGENTS.md", "skills", "prompts", "rules"],
  sessions: "sessions",
  signIn: "auth.json",
  alsoRead: ["hooks.json"],
  loginArgs: ["login"],
};

export const grokFolder: AccountFolder = {
  variable: "GROK_HOME",
  usual: ".grok",
  keyVariables: ["XAI_API_KEY", "GROK_CODE_XAI_API_KEY"],
  shared: ["config.toml", "AGENTS.md", "skills"],
  sessions: "sessions",
  signIn: "auth.json",
  loginArgs: ["login"],
};

export const cursorFolder: AccountFolder = {
  variable: "CURSOR_CONFIG_DIR",
  usual: ".cursor",
  keyVariables: ["CURSOR_API_KEY", "CURSOR_AUTH_TOKEN"],
  shared: ["rules", "skills", "commands"],
  loginArgs: ["login"],
};

export const qoderFolder: AccountFolder = {
  variable: "QODER_CONFIG_DIR",
  usual: ".qoder",
  keyVariables: ["QODER_PERSONAL_ACCESS_TOKEN"],
  shared: ["settings.json", "AGENTS.md", "skills", "agents", "commands"],
  sessions: "projects",
  loginArgs: ["login"],
};

export const antigravityFolder: AccountFolder = {
  args: (folder) => ["--gemini-dir", folder, "--app-data-dir", `${folder}/app-data`],
  usual: ".gemini",
  keyVariables: ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
  shared: ["GEMINI.md", "skills"],
  // It signs in from its own screen.
  loginArgs: [],
};

/** These agents have no accounts in Cockpit, but a sandbox must know their folders. */
export const foldersWithoutAccounts: Record<string, AgentFolder> = {
  gemini: {
    variable: "GEMINI_CLI_HOME",
    isVariableAbove: true,
    usual: ".gemini",
    shared: ["settings.json", "GEMINI.md", "skills", "commands", "trustedFolders.json"],
    sessions: "tmp",
    signIn: "oauth_creds.json",
  },
  copilot: {
    variable: "COPILOT_HOME",
    usual: ".copilot",
    shared: ["config.json", "settings.json", "mcp-config.json", "copilot-instructions.md", "skills", "agents"],
    sessions: "session-state",
  },
};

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
