// Reading Fleet files needs the large libraries yaml and ajv. Load this with `await import()`, so that a daemon that
// runs no Fleet does not hold them.
import { invalidArgument } from "../../../contract/errors.ts";
import { suggestNearest } from "../../../helpers/nearest.ts";
import { Graph } from "./graph.ts";
import { checkDefinition, describeProblem } from "./read.ts";
import { type Definition, isAgent, settingNames } from "./schema.ts";

export { findFleet, listFleets } from "./find.ts";

const NUMERIC_FIELDS = ["retries", "max_iterations", "verify_attempts", "max_cost", "max_tokens", "max_minutes"];

export function argumentsFor(
  { args = {} }: Definition,
  given: string[],
  earlier: Record<string, string> = {},
): Record<string, string> {
  const values = new Map(Object.entries(earlier));
  for (const pair of given) {
    const [, name, value = ""] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (!name) throw invalidArgument(`--arg cannot be "${pair}". Write it as KEY=VALUE.`);
    if (!Object.hasOwn(args, name)) {
      throw invalidArgument(
        `This Fleet has no argument ${name}. ${suggestNearest(name, Object.keys(args)) || "Leave it out."}`,
      );
    }
    values.set(name, value);
  }
  for (const [name, argument] of Object.entries(args).filter(([one]) => !values.has(one))) {
    if (argument?.required && argument.default === undefined) {
      throw invalidArgument(`The argument ${name} is required. Add --arg ${name}=VALUE.`);
    }
    values.set(name, String(argument?.default ?? ""));
  }
  return Object.fromEntries(values);
}

function override(definition: Definition, text: string): void {
  const [, target, field, given = ""] = /^([^=]+)\.([a-z][a-z_]*)=(.*)$/s.exec(text) ?? [];
  if (!target || !field)
    throw invalidArgument(`--set cannot be "${text}". Write it as NODE.FIELD=VALUE or *.FIELD=VALUE.`);
  const value = NUMERIC_FIELDS.includes(field) ? Number(given) : given;
  const nodes = [...new Graph(definition).nodes.values()];
  if (target === "*") {
    if (!settingNames.includes(field))
      throw invalidArgument(`--set cannot change *.${field}. Choose from ${settingNames.join(", ")}.`);
    // Stored as a default, so that it is skipped for agents that do not support it.
    definition.defaults = { ...definition.defaults, [field]: value };
    for (const { spec } of nodes) if (isAgent(spec)) Reflect.deleteProperty(spec, field);
    return;
  }
  const named = nodes.filter(({ id, key }) => id === target || key === target);
  const ids = nodes.map(({ id }) => id);
  if (named.length === 0) throw invalidArgument(`--set names no node: ${target}. ${suggestNearest(target, ids)}`);
  for (const { spec } of named) Reflect.set(spec, field, value);
}

/** An override for one node wins over an override for all nodes, whichever is given first. */
export function withOverrides(definition: Definition, overrides: string[]): Definition {
  if (overrides.length === 0) return definition;
  const changed = structuredClone(definition);
  const isForAll = (text: string): number => Number(text.startsWith("*."));
  for (const text of overrides.toSorted((one, other) => isForAll(other) - isForAll(one))) override(changed, text);
  return checkDefinition(changed, (problems) =>
    invalidArgument(`With --set, ${problems.map(describeProblem).join(" ")}`),
  );
}
