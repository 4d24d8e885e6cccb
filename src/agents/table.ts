import { CockpitError } from "../contract/errors.ts";
import { acpAdapter } from "./acp/index.ts";
import type { Adapter } from "./adapter.ts";
import { claudeAdapter } from "./claude/index.ts";
import { codexAdapter } from "./codex/index.ts";

/** Each ability, as a refusal names it. */
const abilityNames = {
  approve: "approvals",
  answer: "questions",
  cancel: "cancel",
  compact: "compact",
  clear: "clear",
  "approval-mode": "approval modes",
  auto: "the approval mode auto",
  goal: "goals",
  steer: "--steer",
  model: "a choice of model or effort",
  "service-tier": "--service-tier",
  "system-prompt": "--system-prompt",
  fork: "--fork-from",
  media: "--media",
  reconnect: "reconnect",
  "switch-agent": "a switch of agent",
} as const;

export type Ability = keyof typeof abilityNames;

export interface Agent {
  id: string;
  name: string;
  /** The program, unless the setting `agents.ID.command` replaces it. */
  command: string[];
  howToInstall: string;
  /** Null for a program that runs in a terminal. */
  adapter: Adapter | null;
  abilities: Ability[];
  /** Whether it takes model ids that it does not list. */
  takesAnyModel: boolean;
}

const everyVisualAgent: Ability[] = [
  "approve",
  "answer",
  "cancel",
  "compact",
  "clear",
  "approval-mode",
  "goal",
  "model",
  "fork",
  "media",
  "reconnect",
  "switch-agent",
];

export const TERMINAL = "terminal";

export const builtInAgents: Agent[] = [
  {
    id: "claude",
    name: "Claude Code",
    command: ["claude"],
    howToInstall: "Install it with `npm install -g @anthropic-ai/claude-code`",
    adapter: claudeAdapter,
    abilities: [...everyVisualAgent, "auto", "steer", "system-prompt"],
    takesAnyModel: true,
  },
  {
    id: "codex",
    name: "Codex",
    command: ["codex"],
    howToInstall: "Install it with `npm install -g @openai/codex`",
    adapter: codexAdapter,
    abilities: [...everyVisualAgent, "auto", "steer", "system-prompt", "service-tier"],
    takesAnyModel: true,
  },
  {
    id: TERMINAL,
    name: "Terminal",
    command: [],
    howToInstall: "Set SHELL to a shell that exists",
    adapter: null,
    abilities: [],
    takesAnyModel: false,
  },
];

export const isBuiltIn = (id: string): boolean => builtInAgents.some((agent) => agent.id === id);

/** Any other id is an ACP agent that the user added. */
export const agentWithId = (id: string): Agent =>
  builtInAgents.find((agent) => agent.id === id) ?? {
    id,
    name: id,
    command: [],
    howToInstall: "Install it",
    adapter: acpAdapter,
    abilities: everyVisualAgent,
    takesAnyModel: false,
  };

export function requireAbility(agentType: string, ability: Ability): void {
  const agent = agentWithId(agentType);
  if (agent.abilities.includes(ability)) return;
  throw new CockpitError(
    "unsupported",
    `${agent.name} does not support ${abilityNames[ability]}. \`cockpit agents list\` shows which agents do.`,
  );
}
