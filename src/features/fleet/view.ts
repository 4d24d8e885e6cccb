import { reachedBoundOf } from "../../contract/limits.ts";
import type { FleetNode, FleetRun } from "../../contract/operations/fleet-views.ts";
import type { Output } from "../../contract/operations/index.ts";
import { hasFailed } from "../../contract/outcomes.ts";
import { sentence } from "../../contract/sentences/index.ts";
import { joinLines, type Said, warningOf, withFacts } from "../../contract/sentences/said.ts";
import { outcomeOfRun } from "../../core/outcome.ts";
import { isLanded } from "../../core/workspace/workspace.ts";
import { LandingStore } from "../landing/index.ts";
import { Graph, needsOf } from "./file/graph.ts";
import { render } from "./file/template.ts";
import { cutOffSteps } from "./recovery.ts";
import type { FleetRuns } from "./runs.ts";
import { mayRetry } from "./scheduler.ts";
import type { Step } from "./steps.ts";
import { workspaceIdOfRun } from "./store.ts";
import { holdUpOf } from "./watch.ts";

const types: Record<Step["kind"], FleetNode["type"]> = {
  agent: "agent",
  foreach: "agent",
  command: "gate",
  human: "gate",
  loop: "loop",
};

/** Adds the command that tries again, except for a command gate in a loop, whose next iteration does that. */
function errorOf(runId: string, { error, status, kind, parent, key }: Step): Said | undefined {
  if (error && status === "interrupted") return joinLines(error, sentence("restart_with_run", { runId }));
  if (!error || status !== "failed" || (kind === "command" && parent)) return error;
  return joinLines(error, sentence("retry_node", { runId, node: key }));
}

function viewOf(runs: FleetRuns, runId: string): FleetRun {
  const run = runs.store.find(runId);
  const graph = new Graph(runs.store.read(runId, "plan").definition);
  const steps = runs.store.steps(runId);
  const nodesUnder = (parent: string | null): FleetNode[] =>
    steps
      .filter((step) => step.parent === parent)
      .map((step) => {
        const { key, kind, item, status, taskId, passed, iteration, startedAt, endedAt } = step;
        const { spec } = graph.node(step.node);
        return {
          id: key,
          title: item ?? (spec.title && render(spec.title, (one) => (one.kind === "arg" ? run.args[one.name] : "…"))),
          type: types[kind],
          status,
          needs: item === undefined ? needsOf(spec) : [],
          ...holdUpOf(runs, step),
          ...{ taskId, passed, iteration, startedAt, endedAt },
          ...withFacts("error", errorOf(runId, step)),
          ...withFacts("cause", step.error),
          canRetry: mayRetry(steps, step) || undefined,
          nodes: kind === "loop" || kind === "foreach" ? nodesUnder(key) : undefined,
        };
      });
  const view = { ...runs.summaryOf(run), nodes: nodesUnder(null) };
  const { database, workspaces } = runs.services.records;
  const [workspace, allowance] = [workspaces.get(workspaceIdOfRun(runId)), runs.store.allowanceOf(runId)];
  const outcome = outcomeOfRun({
    ...view,
    isAtBudget: Boolean(allowance && reachedBoundOf(allowance)),
    isCutOff: cutOffSteps(runs, runId).length > 0,
    hasLanded: Boolean(workspace && isLanded(workspace)),
    hasFailedToLand: hasFailed(new LandingStore(database).lastOfRun(runId)),
  });
  return { ...view, outcome };
}

export const answerFor = (runs: FleetRuns, runId: string, warning?: Said): Output<"fleet.status"> => ({
  runId,
  run: viewOf(runs, runId),
  latestSeq: runs.store.latestSeq(runId),
  ...warningOf(warning),
});
