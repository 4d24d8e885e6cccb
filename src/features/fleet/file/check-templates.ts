import { suggestNearest } from "../../../helpers/nearest.ts";
import { fieldsOf } from "./contract.ts";
import type { Graph, GraphNode } from "./graph.ts";
import { type Definition, isAgent, type Problem } from "./schema.ts";
import { compileCommand } from "./shell.ts";
import { type Reference, referencesIn, TemplateError } from "./template.ts";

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

export function* templateProblems(definition: Definition, graph: Graph, node: GraphNode): Generator<Problem> {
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
