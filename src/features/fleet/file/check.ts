// Finds the mistakes that the schema cannot catch.

import { agentWithId } from "../../../agents/table.ts";
import { compileSchema, type JsonSchema } from "../../../contract/json-schema.ts";
import { messageOf } from "../../../helpers/errors.ts";
import { suggestNearest } from "../../../helpers/nearest.ts";
import { Graph, type GraphNode, needsOf } from "./graph.ts";
import {
  type AgentSpec,
  type Definition,
  impossibleFor,
  isAgent,
  MOST_NODES,
  type Problem,
  settingsOf,
} from "./schema.ts";
import { compileCommand } from "./shell.ts";
import { type Reference, referencesIn, spell, TemplateError, truthOf } from "./template.ts";

/** Undefined if the contract does not list its fields. */
const fieldsOf = (contract: JsonSchema | undefined): Record<string, { type?: unknown }> | undefined =>
  contract?.properties as Record<string, { type?: unknown }> | undefined;

const TEMPLATED_FIELDS = ["title", "enabled", "prompt", "followup_prompt", "foreach", "directory", "run", "ask"];

function mistakeIn(reference: Reference, field: string, node: GraphNode, graph: Graph, args: string[]): string | null {
  if (reference.kind === "arg") {
    const { name } = reference;
    return args.includes(name)
      ? null
      : `there is no argument ${name}. ${suggestNearest(name, args) || "Declare it under args"}`;
  }
  if (field === "enabled") return "is fixed at the start, so it can read only {{args.KEY}}";
  if (reference.kind === "item") {
    const hasItem = isAgent(node.spec) && node.spec.foreach !== undefined && field !== "foreach";
    return hasItem ? null : "{{item}} has a value only in a node with foreach. Add foreach";
  }
  const { id, fields } = reference;
  const source = graph.visibleTo(node, field === "followup_prompt").get(id);
  if (!source) return `${id} is not upstream of this node. Add it to needs, or correct the id`;
  const declared = isAgent(source.spec) && source.spec.foreach === undefined && fieldsOf(source.spec.output_contract);
  const [first] = fields;
  if (!declared || first === undefined || Object.hasOwn(declared, first)) return null;
  return `the output_contract of ${id} has no field ${first}. ${suggestNearest(first, Object.keys(declared))}`;
}

function* templateProblems(definition: Definition, graph: Graph, node: GraphNode): Generator<Problem> {
  const args = Object.keys(definition.args ?? {});
  const inherited = isAgent(node.spec) ? { directory: definition.defaults?.directory } : {};
  for (const [field, value] of Object.entries({ ...inherited, ...node.spec })) {
    if (!TEMPLATED_FIELDS.includes(field)) continue;
    const path = field in node.spec ? [...node.path, field] : ["defaults", field];
    try {
      const texts = [value].flat().filter((text) => typeof text === "string");
      for (const reference of texts.flatMap((text) =>
        field === "run" ? compileCommand(text).references : referencesIn(text),
      )) {
        const message = mistakeIn(reference, field, node, graph, args);
        if (message) yield { path, message };
      }
    } catch (error) {
      if (!(error instanceof TemplateError)) throw error;
      yield { path, message: error.message };
    }
  }
}

/** A node's field, and what is wrong with it. */
type Mistakes = Generator<[field: string, message: string]>;

const isOutside = (directory: string): boolean => /^(\/|~(\/|$)|\.\.(\/|$))/.test(directory);

function* linkMistakes(graph: Graph, node: GraphNode): Mistakes {
  const { id, key, loop, spec } = node;
  const upstream = graph.upstreamOf(node);
  for (const need of needsOf(spec).filter((one) => !upstream.some((other) => other.id === one))) {
    const siblings = [...graph.nodes.values()].filter((other) => other.loop === loop && other !== node);
    const ids = siblings.map((other) => other.id);
    const advice = loop && graph.nodes.has(need) ? "Add it to the needs of the loop" : suggestNearest(need, ids);
    yield ["needs", `there is no node ${need}${loop ? " in this loop" : ""}. ${advice}`];
  }
  if (upstream.includes(node)) {
    const next = node.needs.find((need) => need === key || graph.upstreamOf(graph.node(need)).includes(node));
    yield ["needs", `is circular: ${id} needs ${next}, which leads back to ${id}. Take one need out`];
  }
  if (loop && key !== id && graph.nodes.has(id)) yield ["", `a node outside the loop is also named ${id}. Rename one`];
  if (spec.when) {
    const [, target = "", verdict] = spec.when.split(".");
    const source = graph.visibleTo(node).get(target)?.spec;
    const isHuman = source?.type === "gate" && source.gate === "human";
    if (!source) yield ["when", `${target} is not upstream of this node. Add it to needs`];
    else if (isAgent(source))
      yield ["when", `${target} is an agent node. Name a gate or a loop, or use success_output`];
    else if (isHuman !== (verdict === "approved"))
      yield ["when", `use needs.${target}.${isHuman ? "approved" : "passed"}`];
  }
  if (spec.type === "loop" && spec.on_exhausted && !graph.nodes.get(spec.on_exhausted)?.needs.includes(key)) {
    yield ["on_exhausted", `must name a node that needs this loop. Give ${spec.on_exhausted} \`needs: [${id}]\``];
  }
  const enabled = spell(spec.enabled);
  if (!enabled.includes("{{") && truthOf(enabled) === undefined)
    yield ["enabled", "must be true, false or {{args.KEY}}"];
}

function* agentMistakes({ defaults = {} }: Definition, { loop }: GraphNode, spec: AgentSpec): Mistakes {
  const { agent, workspace, directory = "" } = settingsOf(spec, defaults, null);
  for (const field of agent ? impossibleFor(agent, spec) : []) {
    if (field === "agent")
      yield [field, "a Terminal takes no prompt. Use a node with `type: gate` and `gate: command`"];
    else
      yield [field, `${agentWithId(agent ?? "").name} cannot take ${spec[field]}. Leave it out, or change the agent`];
  }
  if (workspace === "isolated" && isOutside(directory))
    yield ["directory", "must be inside the repository, for an isolated node"];
  const continues = spec.session === "continue";
  if (continues && !loop) yield ["session", "continue has a meaning only inside a loop. Leave it out"];
  if (continues && spec.foreach !== undefined) yield ["session", "continue cannot go with foreach. Leave one out"];
  if (continues && !spec.followup_prompt) yield ["session", "continue needs a followup_prompt. Add one"];
  if (!continues && spec.followup_prompt) yield ["followup_prompt", "needs `session: continue`. Add it"];
  try {
    if (spec.output_contract) compileSchema(spec.output_contract);
  } catch (error) {
    yield ["output_contract", `is not a JSON Schema: ${messageOf(error)}`];
  }
  if (spec.success_output && fieldsOf(spec.output_contract)?.[spec.success_output]?.type !== "boolean") {
    yield ["success_output", "must name a boolean among the properties of output_contract"];
  }
}

export function problemsIn(definition: Definition): Problem[] {
  const graph = new Graph(definition);
  if (graph.nodes.size > MOST_NODES)
    return [{ path: ["nodes"], message: `is over the limit of ${MOST_NODES} nodes. Split the Fleet` }];
  return [...graph.nodes.values()].flatMap((node) => [
    ...[...linkMistakes(graph, node), ...(isAgent(node.spec) ? agentMistakes(definition, node, node.spec) : [])].map(
      ([field, message]) => ({ path: field ? [...node.path, field] : node.path, message }),
    ),
    ...templateProblems(definition, graph, node),
  ]);
}
