// A node's output contract.
import { Ajv, type ValidateFunction } from "ajv";
import { Ajv2020 } from "ajv/dist/2020.js";

type Contract = Record<string, unknown>;

/**
 * Throws unless the contract is a valid JSON Schema. A misspelt keyword is an error, as it would let any output pass.
 */
export function compileContract(contract: Contract): ValidateFunction {
  const Validator = String(contract.$schema).includes("2020-12") ? Ajv2020 : Ajv;
  const options = { allErrors: true, validateFormats: false, strictTypes: false, strictTuples: false };
  return new Validator(options).compile(contract);
}

export function breachesOf(contract: Contract, output: unknown): string[] {
  const validate = compileContract(contract);
  validate(output);
  return (validate.errors ?? []).map(({ instancePath, message, params }) =>
    [`output${instancePath.replaceAll("/", ".")}`, message, params.additionalProperty, params.allowedValues]
      .filter(Boolean)
      .join(" "),
  );
}

/** Undefined if the contract does not list its fields. */
export const fieldsOf = (contract: Contract | undefined): Record<string, { type?: unknown }> | undefined =>
  contract?.properties as Record<string, { type?: unknown }> | undefined;
