// What templates and variables give a node.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { KB } from "../../../helpers/bytes.ts";
import type { Environment } from "../../../helpers/environment.ts";
import { writeWhole } from "../../../helpers/files.ts";
import { type GraphNode, untilKeyOf } from "../file/graph.ts";
import { type Property, type Resolve, spell } from "../file/template.ts";
import { type NodeRun, valuesOfRun } from "./node-run.ts";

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
