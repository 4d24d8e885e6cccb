// What the daemon has on offer for a new task, or for a schedule's.
import { UNTIL_EVENT, useRead } from "../connection/queries.ts";
import { type Values, valueIn } from "../ui/fields.tsx";
import { agentField, type Offer } from "./plan.ts";

export type Given = Pick<Offer, "agents" | "projects" | "isFork" | "source" | "stored">;

export function useOffer(given: Given, values: Values): Offer {
  const agent = given.agents.find(({ id }) => id === valueIn(agentField(given), values));
  const ofModels = agent?.abilities.includes("model") ? { id: agent.id } : null;
  const ofAccounts = agent?.abilities.includes("account") ? { agentType: agent.id, quick: true } : null;
  return {
    ...given,
    recentFolders: useRead("folder.recent", {}).data?.paths ?? [],
    models: useRead("agents.models", ofModels, { staleTime: 60_000 }).data ?? [],
    accounts: useRead("accounts.list", ofAccounts, UNTIL_EVENT).data ?? [],
    systemPrompts: useRead("system-prompt.list", {}).data ?? [],
    identities: useRead("browser.identity.list", {}).data ?? [],
  };
}
