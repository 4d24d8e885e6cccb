import * as z from "zod";
import { aboutField, invalidArgument } from "./errors.ts";
import { particularsOf } from "./issues.ts";
import { textTooLarge } from "./limits.ts";
import { flagOf } from "./manifest.ts";
import type { CliHint } from "./operations/define.ts";

function hintOf(schema: z.ZodObject, field: string): CliHint {
  const fieldSchema: z.ZodType | undefined = schema.shape[field];
  return (fieldSchema?.meta()?.cli ?? {}) as CliHint;
}

function labelOf(schema: z.ZodObject, field: string): string {
  const hint = hintOf(schema, field);
  return hint.positional ? (hint.value ?? field) : `--${flagOf(field, hint)}`;
}

/** Checks an operation's input, and words a refusal in the flags that the user typed. */
export function checkInput<Schema extends z.ZodObject>(schema: Schema, input: object, name: string): z.output<Schema> {
  for (const [field, value] of Object.entries(input)) {
    const maxBytes = hintOf(schema, field).longText?.maxBytes;
    if (maxBytes && typeof value === "string" && Buffer.byteLength(value) > maxBytes) {
      throw aboutField(textTooLarge(labelOf(schema, field), maxBytes), field);
    }
  }
  const parsed = schema.safeParse(input);
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.map(({ path: [field], message }) =>
    field === undefined ? message : `${labelOf(schema, String(field))}: ${message}`,
  );
  throw invalidArgument(
    `${problems.join("; ")}. See \`cockpit ${name.replaceAll(".", " ")} --help\`.`,
    particularsOf(parsed.error, input),
  );
}

export function checkValue<Schema extends z.ZodType>(schema: Schema, value: unknown, source: string): z.output<Schema> {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.map(({ path, message }) =>
    path.length > 0 ? `${z.core.toDotPath(path)}: ${message}` : message,
  );
  throw invalidArgument(
    `${source} is not valid: ${problems.join("; ")}. Correct it and try again.`,
    particularsOf(parsed.error, value),
  );
}
