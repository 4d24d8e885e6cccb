// A node's output contract.
import type { JsonSchema } from "../../../contract/json-schema.ts";

/** Undefined if the contract does not list its fields. */
export const fieldsOf = (contract: JsonSchema | undefined): Record<string, { type?: unknown }> | undefined =>
  contract?.properties as Record<string, { type?: unknown }> | undefined;
