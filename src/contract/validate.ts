import * as z from "zod";
import { aboutField, invalidArgument, type Particulars, ruleMessages } from "./errors.ts";
import { textTooLarge } from "./limits.ts";
import { flagOf } from "./manifest.ts";
import type { CliHint } from "./operations/fields.ts";

type Issue = z.core.$ZodIssue;

const valueAt = (input: unknown, path: PropertyKey[]): unknown =>
  path.reduce((value, key) => (value as Record<PropertyKey, unknown> | undefined)?.[key], input);

function underMinimum({ origin, minimum, inclusive }: z.core.$ZodIssueTooSmall): Particulars {
  const values = { minimum: Number(minimum) };
  if (origin !== "string" && origin !== "array") return { reason: inclusive ? "below_minimum" : "not_above", values };
  if (values.minimum === 1) return { reason: "required" };
  return { reason: origin === "string" ? "too_short" : "too_few", values };
}

function overMaximum({ origin, maximum, inclusive }: z.core.$ZodIssueTooBig): Particulars {
  const values = { maximum: Number(maximum) };
  if (origin === "string") return { reason: "too_long", values };
  if (origin === "array") return { reason: "too_many", values };
  return { reason: inclusive ? "above_maximum" : "not_below", values };
}

function reasonFor(issue: Issue, value: unknown): Particulars {
  if (issue.code === "too_small") return underMinimum(issue);
  if (issue.code === "too_big") return overMaximum(issue);
  // A rule about several fields may point at one that is rightly empty.
  const isBlank = value === undefined || (typeof value === "string" && value.trim() === "");
  if (isBlank && issue.code !== "custom") return { reason: "required" };
  const rule = Object.entries(ruleMessages).find(([, message]) => message === issue.message)?.[0];
  if (rule) return { reason: rule as keyof typeof ruleMessages };
  switch (issue.code) {
    case "custom":
      return issue.params ?? {};
    case "invalid_type":
      if (issue.expected === "int") return { reason: "not_whole" };
      return { reason: issue.expected === "number" ? "not_a_number" : "bad_format" };
    case "invalid_value":
      return { reason: "not_a_choice", values: { choices: issue.values.join(", ") } };
    case "invalid_format":
      return { reason: issue.format === "url" ? "not_a_url" : "bad_format" };
    case "invalid_union":
      return issue.errors[0]?.[0] ? reasonFor(issue.errors[0][0], value) : { reason: "bad_format" };
    default:
      return {};
  }
}

/** Of the first issue, as a form is mended one field at a time. */
function particularsOf({ issues: [issue] }: z.ZodError, input: unknown): Particulars {
  if (!issue) return {};
  const field = issue.path.join(".");
  return { ...reasonFor(issue, valueAt(input, issue.path)), ...(field && { field }) };
}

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
