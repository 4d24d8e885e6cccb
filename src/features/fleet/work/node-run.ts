// One launch of one step, as the code that works on it sees the run.

import { join } from "node:path";
import type { HomePaths } from "../../../contract/home.ts";
import type { NodeResult } from "../../../contract/operations/fleet-views.ts";
import { sentence } from "../../../contract/sentences/index.ts";
import { joinSentences } from "../../../contract/sentences/said.ts";
import type { Environment } from "../../../helpers/environment.ts";
import { guardedFor } from "../../../processes/sandbox/confinement.ts";
import { Graph, type GraphNode } from "../file/graph.ts";
import type { FleetRuns } from "../runs.ts";
import type { Step } from "../steps.ts";
import type { Plan, StoredFleetRun } from "../store.ts";
import { sharedWorkspaceOf } from "../store.ts";

export interface Ending extends Pick<Step, "error" | "passed"> {
  status: "completed" | "failed" | "interrupted";
  result?: Partial<NodeResult>;
}

const noResult: NodeResult = { report: "", files: [], branch: null, task_id: null, output: null };

export const folderOfRun = ({ root }: HomePaths, runId: string): string => join(root, "fleet-runs", runId);

/** Holds one folder for each of the run's scripts: its gates and set-up commands. */
export const commandsOfRun = (paths: HomePaths, runId: string): string => join(folderOfRun(paths, runId), "commands");

export const folderOfTry = (paths: HomePaths, runId: string, { launch }: Step, number: number): string =>
  join(commandsOfRun(paths, runId), `${launch}-${number}`);

export const valuesOfRun = (paths: HomePaths, runId: string): string => join(folderOfRun(paths, runId), "values");

export class NodeRun {
  readonly plan: Plan;
  readonly graph: Graph;
  readonly node: GraphNode;
  readonly environment: Environment;

  constructor(
    readonly runs: FleetRuns,
    readonly run: StoredFleetRun,
    public step: Step,
    /** Fires when this launch is no longer wanted. */
    readonly signal: AbortSignal,
  ) {
    this.plan = runs.store.read(run.id, "plan");
    this.graph = new Graph(this.plan.definition);
    this.node = this.graph.node(step.node);
    this.environment = guardedFor(sharedWorkspaceOf(run, this.plan), runs.store.read(run.id, "environment"));
  }

  get isCurrent(): boolean {
    const stored = this.runs.store.step(this.run.id, this.step.key);
    return stored?.status === "running" && stored.launch === this.step.launch;
  }

  /** Stores what a daemon that takes over must know. */
  remember(facts: Partial<Step>): void {
    if (!this.isCurrent) throw new Error("The node was stopped");
    this.step = { ...this.step, ...facts };
    this.runs.store.saveStep(this.run.id, this.step);
  }

  end({ result, ...ending }: Ending): void {
    const { runs, run, step, node } = this;
    if (!this.isCurrent) return;
    runs.change(run.id, () => {
      runs.store.saveResult(run.id, step.key, { ...noResult, ...result });
      runs.saveStep(run.id, step, { ...step, ...ending });
      const continues = "session" in node.spec && node.spec.session === "continue";
      if (ending.status === "completed" && !continues) runs.closeTask(step.taskId);
      if (ending.status === "interrupted" && runs.store.find(run.id).status === "running") {
        const cause = sentence("node_interrupted", { node: step.key });
        runs.enter(run.id, "paused", joinSentences(cause, sentence("restart_with_run", { runId: run.id })));
      }
    });
  }
}
