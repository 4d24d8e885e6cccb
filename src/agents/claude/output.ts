// Claude Code's structured output: a tool that takes the value, whose schema is fixed when the process starts.
import { compileSchema, type JsonSchema } from "../../contract/json-schema.ts";
import type { UserFrame } from "./frames.ts";
import type { ClaudeStep } from "./state.ts";

export const OUTPUT_TOOL = "StructuredOutput";

/** Claude would try five times by itself. Cockpit asks again, and only once, as it does with every agent. */
export const OUTPUT_VARIABLES = { MAX_STRUCTURED_OUTPUT_RETRIES: "1" };

/** Claude reads every schema as draft 7, and silently offers no tool for one that is not. */
function isDraft7(schema: JsonSchema): boolean {
  try {
    compileSchema(schema);
    return true;
  } catch {
    return false;
  }
}

/** Undefined for a schema that cannot be a tool's input, and must be asked for in words. */
export function toolSchemaOf(schema: string | undefined): JsonSchema | undefined {
  const { $schema: _dialect, ...whole } = JSON.parse(schema ?? "{}");
  const isOneObject = whole.type === "object" && !(whole.anyOf || whole.oneOf || whole.allOf);
  return isOneObject && isDraft7(whole) ? whole : undefined;
}

/** Such a turn ends with the tool's result. A session that was forked before it would take the call for a failed one. */
export function anchorAtOutput({ state }: ClaudeStep, { uuid, message: { content } }: UserFrame): void {
  const blocks = typeof content === "string" ? [] : content;
  if (blocks.some((block) => block.type === "tool_result" && block.tool_use_id === state.answerKey))
    state.anchor = uuid;
}
