import * as z from "zod";
import type { CliHint, Operation } from "./operations/define.ts";
import { type OperationName, operations } from "./operations/index.ts";

export interface Parameter extends CliHint {
  field: string;
  flag: string;
  description: string;
  type: "string" | "number" | "boolean";
  repeated?: true;
  required?: true;
  choices?: string[];
}

/** An operation as plain data, which is all that the CLI loads. */
export interface Command extends Omit<Operation, "input" | "clientInput" | "output"> {
  name: OperationName;
  parameters: Parameter[];
}

type JsonSchema = z.core.JSONSchema.JSONSchema;

/** Everything that a command or tool takes, the client's own flags included. */
export const wholeInputOf = ({ input, clientInput }: Operation): z.ZodObject => input.extend(clientInput?.shape ?? {});

export const flagOf = (field: string, hint: CliHint = {}): string =>
  hint.flag ?? field.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);

function toParameter(field: string, schema: JsonSchema, required: boolean): Parameter {
  const hint = (schema.cli ?? {}) as CliHint;
  // If the field is a union, the command line takes its first alternative.
  const form = schema.anyOf?.[0] ?? schema;
  const isNumber = form.type === "number" || form.type === "integer";
  const defaultNote = schema.default === undefined ? "" : ` (default: ${schema.default})`;
  return {
    ...hint,
    field,
    flag: flagOf(field, hint),
    description: `${schema.description ?? ""}${defaultNote}`,
    type: form.type === "boolean" ? "boolean" : isNumber ? "number" : "string",
    repeated: form.type === "array" || undefined,
    required: required || undefined,
    choices: form.enum as string[] | undefined,
  };
}

export function buildManifest(): Command[] {
  return Object.entries<Operation>(operations).map(([name, operation]) => {
    const { input: _input, clientInput: _clientInput, output: _output, ...facts } = operation;
    const { properties = {}, required = [] } = z.toJSONSchema(wholeInputOf(operation), { io: "input" });
    const parameters = Object.entries(properties).map(([field, schema]) =>
      toParameter(field, schema as JsonSchema, required.includes(field)),
    );
    return { name: name as OperationName, ...facts, parameters };
  });
}
