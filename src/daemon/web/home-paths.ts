// The app has no shell to expand `~` in what a person types.
import type { CliHint, Operation } from "../../contract/operations/define.ts";
import { absolutePath } from "../../helpers/paths.ts";

function expanded(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(expanded);
  return typeof value === "string" && /^~(\/|$)/.test(value) ? absolutePath(value) : value;
}

/** Expands `~` in the fields that the CLI treats as paths. */
export function withHomeExpanded(operation: Operation | undefined, input: object): object {
  const isPath = (name: string): boolean =>
    (operation?.input.shape[name]?.meta?.()?.cli as CliHint | undefined)?.path === true;
  return Object.fromEntries(
    Object.entries(input).map(([name, value]) => [name, isPath(name) ? expanded(value) : value]),
  );
}
