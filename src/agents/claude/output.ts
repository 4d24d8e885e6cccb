// Claude Code's structured output: a tool that takes the value, whose schema is fixed when the process starts.
import type { JsonSchema } from "../../contract/json-schema.ts";

export const OUTPUT_TOOL = "StructuredOutput";

/** Claude would try five times by itself. Cockpit asks again, and only once, as it does with every agent. */
export const OUTPUT_VARIABLES = { MAX_STRUCTURED_OUTPUT_RETRIES: "1" };

/** Undefined for a schema that cannot be a tool's input, and must be asked for in words. */
export function toolSchemaOf(schema: string | undefined): JsonSchema | undefined {
  const { $schema: _dialect, ...whole } = JSON.parse(schema ?? "{}");
  return whole.type === "object" && !(whole.anyOf || whole.oneOf || whole.allOf) ? whole : undefined;
}
