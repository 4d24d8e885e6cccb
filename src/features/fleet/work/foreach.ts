import { sentence } from "../../../contract/sentences/index.ts";
import { type AgentSpec, MOST_NODES } from "../file/schema.ts";
import { parseTemplate, type Resolve, render, spell } from "../file/template.ts";
import { itemStep } from "../steps.ts";
import type { NodeRun } from "./node-run.ts";
import { resolverFor } from "./values.ts";

function itemsOf(foreach: AgentSpec["foreach"] = [], resolve: Resolve): string[] {
  if (typeof foreach !== "string") return foreach.map((item) => render(spell(item), resolve));
  // A template that stands alone may give a list, whose items can then hold commas.
  const [only, another] = parseTemplate(foreach.trim()).filter((part) => part !== "");
  const value = typeof only === "object" && another === undefined ? resolve(only) : null;
  if (Array.isArray(value)) return value.map(spell);
  return render(foreach, resolve)
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);
}

/** Adds a step for each item. After a retry, those that are there stay as they are. */
export function expand(job: NodeRun, { foreach }: AgentSpec): void {
  const { runs, run, step } = job;
  const items = itemsOf(foreach, resolverFor(job));
  if (items.length > MOST_NODES)
    throw new Error(sentence("too_many_items", { count: items.length, limit: MOST_NODES }));
  runs.change(run.id, () => {
    job.remember({ isExpanded: true });
    for (const item of items.map((text, index) => itemStep(step, text, index))) {
      if (!runs.store.step(run.id, item.key)) runs.store.saveStep(run.id, item);
    }
  });
}
