import { CockpitError } from "../../../contract/errors.ts";
import { requesterFor } from "../../../contract/handler.ts";
import { errorFor } from "../../../contract/sentences/index.ts";
import type { Budget } from "../../../contract/views.ts";
import type { Environment } from "../../../helpers/environment.ts";
import { planCreation } from "../../../tasks/index.ts";
import { Graph } from "../file/graph.ts";
import { isAgent, type Settings } from "../file/schema.ts";
import { settingsOf } from "../file/settings.ts";
import type { FleetRuns } from "../runs.ts";
import type { Step } from "../steps.ts";
import type { Plan } from "../store.ts";
import { taskInputFor } from "../work/task-input.ts";

/** Checks that this machine can start each agent node, and returns the agent for those that name none. */
export async function checkAgents(
  runs: FleetRuns,
  plan: Omit<Plan, "defaultAgent">,
  steps: Step[],
  environment: Environment,
  budget: Budget | undefined,
): Promise<string | null> {
  const { defaults = {} } = plan.definition;
  const graph = new Graph(plan.definition);
  const requester = requesterFor({ kind: "fleet", runId: "" }, environment);
  const agents = new Map<string, string>();
  async function agentFor(key: string, settings: Settings): Promise<string> {
    const signature = JSON.stringify(settings);
    try {
      if (settings.workspace === "isolated" && !plan.workspace) {
        throw errorFor("not_a_git_repository", "isolation_needs_repository", {}, "directory");
      }
      const own = taskInputFor(settings);
      const input = { ...own, maxCost: own.maxCost ?? budget?.maxCost ?? undefined, instruction: key, noSandbox: true };
      const agent =
        agents.get(signature) ?? (await planCreation(runs.services, input, requester, "")).blueprint.agent.type;
      agents.set(signature, agent);
      return agent;
    } catch (error) {
      throw error instanceof CockpitError
        ? errorFor(error.code, "node_cannot_start", { node: key, cause: error.message })
        : error;
    }
  }
  let defaultAgent: string | null = null;
  for (const { key, spec } of steps.filter(({ isEnabled }) => isEnabled).map(({ node }) => graph.node(node))) {
    if (!isAgent(spec)) continue;
    if (!spec.agent && !defaults.agent) defaultAgent ??= await agentFor(key, {});
    await agentFor(key, settingsOf(spec, defaults, defaultAgent));
  }
  return defaultAgent;
}
