// One launch of one step: how it sees the run, and what templates and variables give it.

import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { HomePaths } from "../../../contract/home.ts";
import type { NodeResult } from "../../../contract/operations/fleet-views.ts";
import { joinSentences, sentence } from "../../../contract/sentences/index.ts";
import { KB } from "../../../helpers/bytes.ts";
import type { Environment } from "../../../helpers/environment.ts";
import { writeWhole } from "../../../helpers/files.ts";
import { guardedFor } from "../../../processes/sandbox/confinement.ts";
import { Graph, type GraphNode, untilKeyOf } from "../file/graph.ts";
import { type Property, type Resolve, spell } from "../file/template.ts";
import type { FleetRuns } from "../runs.ts";
import type { Step } from "../steps.ts";
import { type Plan, type StoredFleetRun, sharedWorkspaceOf } from "../store.ts";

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

/** The system limits the size of each environment variable, and of all of them together. */
const VARIABLE_BYTES = 32 * KB;
const ALL_VARIABLES_BYTES = 128 * KB;

const fieldOf = (value: unknown, field: string): unknown =>
  typeof value === "object" && value !== null && Object.hasOwn(value, field) ? Reflect.get(value, field) : null;

function propertyOf({ runs, run }: NodeRun, { key, spec }: GraphNode, property: Property, fields: string[]): unknown {
  const { store } = runs;
  const read = (stepKey: string): unknown => fields.reduce(fieldOf, store.result(run.id, stepKey)?.[property] ?? null);
  if (spec.type === "loop") return read(untilKeyOf(key));
  if (!("foreach" in spec)) return read(key);
  const items = store.steps(run.id).filter(({ parent }) => parent === key);
  return items.map((item) => read(item.key));
}

export const resolverFor =
  (job: NodeRun, isFollowUp = false): Resolve =>
  (reference) => {
    if (reference.kind === "arg") return job.run.args[reference.name];
    if (reference.kind === "item") return job.step.item;
    const source = job.graph.visibleTo(job.node, isFollowUp).get(reference.id);
    return source && propertyOf(job, source, reference.property, reference.fields);
  };

/** Puts a value in a file that lasts as long as the run. */
export function valueFile({ runs, run, step }: NodeRun, name: string, text: string): string {
  const folder = join(valuesOfRun(runs.services.paths, run.id), String(step.launch));
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeWhole(folder, name, text);
  return join(folder, name);
}

/** The run's environment, with the output of each node upstream that has one. */
export function environmentFor(job: NodeRun): Environment {
  const { runs, run, graph, node } = job;
  const withOutput = runs.store.keysWithOutput(run.id);
  const hasOutput = ({ key }: GraphNode): boolean =>
    withOutput.some((one) => one === key || one === untilKeyOf(key) || one.startsWith(`${key}.`));
  // A run that was started by a node of another run must not inherit that run's outputs.
  const environment = Object.fromEntries(
    Object.entries(job.environment).filter(([name]) => !name.startsWith("FLEET_NEEDS_")),
  );
  let room = ALL_VARIABLES_BYTES;
  for (const [id, source] of [...graph.visibleTo(node)].reverse()) {
    if (id.includes(":") || !hasOutput(source)) continue;
    const name = `FLEET_NEEDS_${id.toUpperCase().replaceAll("-", "_")}_OUTPUT`;
    const text = spell(propertyOf(job, source, "output", []));
    const bytes = Buffer.byteLength(text);
    environment[`${name}_FILE`] = valueFile(job, name, text);
    if (bytes > Math.min(VARIABLE_BYTES, room) || text.includes("\0")) continue;
    environment[name] = text;
    room -= bytes;
  }
  return environment;
}
