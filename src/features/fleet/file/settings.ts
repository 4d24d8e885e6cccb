// Which settings an agent node ends up with.
import { agentWithId, TERMINAL } from "../../../agents/table.ts";
import type { Budget } from "../../../contract/views.ts";
import { type AgentSpec, type Settings, settingNames } from "./schema.ts";

export const budgetIn = (part: Pick<Settings, "max_cost" | "max_tokens" | "max_minutes">): Partial<Budget> => ({
  maxCost: part.max_cost,
  maxTokens: part.max_tokens,
  maxMinutes: part.max_minutes,
});

/** The given settings that this agent never supports, on any machine. */
export function impossibleFor(agent: string, { service_tier, approval, account }: Settings): (keyof Settings)[] {
  const abilities: string[] = agentWithId(agent).abilities;
  const impossible: (keyof Settings)[] = agent === TERMINAL ? ["agent"] : [];
  if (service_tier && !abilities.includes("service-tier")) impossible.push("service_tier");
  if (approval === "auto" && !abilities.includes("auto")) impossible.push("approval");
  if (account && account !== "auto" && account !== "default" && !abilities.includes("account"))
    impossible.push("account");
  return impossible;
}

export function settingsOf(spec: AgentSpec, defaults: Settings, machineDefault: string | null): Settings {
  const agent = spec.agent ?? defaults.agent ?? machineDefault ?? undefined;
  const dropped: string[] = agent ? impossibleFor(agent, defaults) : [];
  // A default model or account belongs to the default agent, so it does not apply to another agent.
  if (defaults.agent && defaults.agent !== agent) dropped.push("model", "account");
  const inherited = Object.entries(defaults).filter(([name]) => !dropped.includes(name));
  const own = Object.entries(spec).filter(([name]) => settingNames.includes(name));
  return { ...Object.fromEntries([...inherited, ...own]), agent };
}
