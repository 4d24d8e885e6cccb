// Paths in an operation's input that did not come from a command line.
import type { Parameter } from "../contract/manifest.ts";
import { absolutePath, isUrl } from "../helpers/paths.ts";

type Input = Record<string, unknown>;

function resolved(parameter: Parameter, value: unknown): unknown {
  if (Array.isArray(value)) return value.map((one) => resolved(parameter, one));
  if (typeof value !== "string" || value === "" || value === parameter.keyword || isUrl(value)) return value;
  return parameter.path || /^\.\.?\//.test(value) ? absolutePath(value) : value;
}

/** The daemon has a folder of its own, so each relative path is resolved against this process's. */
export function withAbsolutePaths(parameters: Parameter[], given: Input): Input {
  const paths = parameters.filter(({ path, commandWords, field }) => (path || commandWords) && field in given);
  return { ...given, ...Object.fromEntries(paths.map((one) => [one.field, resolved(one, given[one.field])])) };
}
