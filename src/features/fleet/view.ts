import type { FleetNode, FleetRun } from "../../contract/operations/fleet-views.ts";
import type { Output } from "../../contract/operations/index.ts";
import { stateOf } from "../../core/snapshot.ts";
import { Graph, needsOf } from "./file/graph.ts";
import { render } from "./file/template.ts";
import { type FleetRuns, summaryOf } from "./runs.ts";
import type { Step } from "./steps.ts";

const types: Record<Step["kind"], FleetNode["type"]> = {
  agent: "agent",
  foreach: "agent",
  command: "gate",
  human: "gate",
  loop: "loop",
};

export function holdUpOf({ services, asks, store }: FleetRuns, step: Step): Pick<FleetNode, "waitingFor" | "askId"> {
  const { status, askId, taskId, origin } = step;
  if (status !== "running") return { askId };
  if (askId) return { askId, waitingFor: asks.find(askId).status === "pending" ? "ask" : undefined };
  const task = taskId && origin ? services.records.tasks.get(taskId) : undefined;
  if (!task || !origin || store.endingAfter(task.id, origin.reportSeq)) return {};
  const { stopReason } = stateOf(task.phase);
  if (stopReason === "approval" || stopReason === "question") return { waitingFor: stopReason };
  if (task.hasPendingAsk)
    return { waitingFor: "ask", askId: asks.pendingOf(task.id).find(({ isAside }) => !isAside)?.id };
  if (stopReason === "usage_limit") return { waitingFor: stopReason };
  return stopReason && task.latestReportSeq > origin.reportSeq ? { waitingFor: "message" } : {};
}

function viewOf(runs: FleetRuns, runId: string): FleetRun {
  const run = runs.store.find(runId);
  const graph = new Graph(runs.store.plan(runId).definition);
  const steps = runs.store.steps(runId);
  const nodesUnder = (parent: string | null): FleetNode[] =>
    steps
      .filter((step) => step.parent === parent)
      .map((step) => {
        const { key, kind, item, status, taskId, passed, iteration, error, startedAt, endedAt } = step;
        const { spec } = graph.node(step.node);
        return {
          id: key,
          title: item ?? (spec.title && render(spec.title, (one) => (one.kind === "arg" ? run.args[one.name] : "…"))),
          type: types[kind],
          status,
          needs: item === undefined ? needsOf(spec) : [],
          ...holdUpOf(runs, step),
          ...{ taskId, passed, iteration, error, startedAt, endedAt },
          nodes: kind === "loop" || kind === "foreach" ? nodesUnder(key) : undefined,
        };
      });
  return { ...summaryOf(run), nodes: nodesUnder(null) };
}

export const answerFor = (runs: FleetRuns, runId: string, warning?: string): Output<"fleet.status"> => ({
  runId,
  run: viewOf(runs, runId),
  latestSeq: runs.store.latestSeq(runId),
  warning,
});
