// JSON Schemas that users write: a task's output schema, and a Fleet node's output contract.
import { runInNewContext } from "node:vm";
import type { Ajv, ValidateFunction } from "ajv";
import { messageOf } from "../helpers/errors.ts";

export type JsonSchema = Record<string, unknown>;

const CHECK_MS = 2000;

/** Loaded on first use, so that a daemon which checks no schema does not hold the library. */
function validatorFor({ $schema }: JsonSchema): typeof Ajv {
  if (String($schema).includes("2020-12")) return require("ajv/dist/2020.js");
  return String($schema).includes("2019-09") ? require("ajv/dist/2019.js") : require("ajv");
}

/** Throws unless it is a valid JSON Schema. A misspelt keyword is an error, as it would let any output pass. */
export function compileSchema(schema: JsonSchema): ValidateFunction {
  if (schema.$async) throw new Error("$async is no part of JSON Schema");
  const options = { allErrors: true, validateFormats: false, strictTypes: false, strictTuples: false };
  return new (validatorFor(schema))(options).compile(schema);
}

export function breachesOf(schema: JsonSchema, output: unknown): string[] {
  const validate = compileSchema(schema);
  try {
    // A pattern can take for ever over an unlucky text, and the daemon would stand still meanwhile.
    runInNewContext("check()", { check: () => validate(output) }, { timeout: CHECK_MS });
  } catch (error) {
    return [`output could not be checked (${messageOf(error)})`];
  }
  return (validate.errors ?? []).map(({ instancePath, message, params }) =>
    [`output${instancePath.replaceAll("/", ".")}`, message, params.additionalProperty, params.allowedValues]
      .filter(Boolean)
      .join(" "),
  );
}
