import { readFileSync, statSync } from "node:fs";
import type * as z from "zod";
import { limits, tooLarge } from "../contract/limits.ts";
import { decodeJson } from "../contract/text.ts";
import { checkValue } from "../contract/validate.ts";

/** Reads a JSON file that people edit. Null if there is none. */
export function readConfigFile<Schema extends z.ZodType>(path: string, schema: Schema): z.output<Schema> | null {
  const size = statSync(path, { throwIfNoEntry: false })?.size;
  if (size === undefined) return null;
  if (size > limits.configFileBytes) throw tooLarge(path, limits.configFileBytes, "Shorten it.");
  return checkValue(schema, decodeJson(readFileSync(path), path), path);
}
