// Codex passes a schema on to OpenAI's strict mode, which refuses the whole request unless the schema is in its subset.
import type { JsonSchema } from "../../contract/json-schema.ts";

const PLAIN_KEYWORDS = new Set([
  ...["type", "title", "description", "enum", "const", "required", "additionalProperties", "$ref"],
  ...["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minItems", "maxItems"],
]);

class OutsideSubset extends Error {}

const mapValues = (parts: object): object =>
  Object.fromEntries(Object.entries(parts).map(([name, part]) => [name, closed(part)]));

function closedKeyword(keyword: string, value: unknown): unknown {
  if (PLAIN_KEYWORDS.has(keyword)) return value;
  if (keyword === "items") return closed(value as JsonSchema);
  if (keyword === "anyOf") return (value as JsonSchema[]).map(closed);
  if (keyword === "properties" || keyword === "$defs" || keyword === "definitions") return mapValues(value as object);
  throw new OutsideSubset();
}

/** Closing an object loses nothing that was asked for. To require an optional field would have the model invent it. */
function closed({ $schema: _dialect, ...schema }: JsonSchema): JsonSchema {
  const { type, properties, required = [], additionalProperties, items, anyOf, $ref } = schema;
  const is = (kind: string): boolean => [type].flat().includes(kind);
  const names = Object.keys(properties ?? {}).sort();
  const isWhole = properties && !additionalProperties && String(names) === String((required as string[]).toSorted());
  const isTyped = $ref ? Object.keys(schema).length === 1 : type || anyOf;
  if (!isTyped || (is("object") && !isWhole) || (is("array") && !items)) throw new OutsideSubset();
  return {
    ...Object.fromEntries(Object.entries(schema).map(([keyword, value]) => [keyword, closedKeyword(keyword, value)])),
    ...(is("object") && { required, additionalProperties: false }),
  };
}

/** Undefined for a schema that has no strict form, and must be asked for in words. */
export function strictFormOf(schema: string | undefined): JsonSchema | undefined {
  const whole = JSON.parse(schema ?? "{}");
  try {
    return whole.type === "object" && !whole.anyOf ? closed(whole) : undefined;
  } catch (error) {
    if (error instanceof OutsideSubset) return undefined;
    throw error;
  }
}
