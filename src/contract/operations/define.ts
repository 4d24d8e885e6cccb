import * as z from "zod";
import { formatBytes } from "../../helpers/bytes.ts";
import { ruleMessages } from "../errors.ts";
import { DEFAULT_TIMEOUT_SECONDS, limits } from "../limits.ts";

/** How a field of an operation's input is written on a command line. */
export interface CliHint {
  /** The value's name in help, such as PATH. */
  value?: string;
  /** A good number, for the refusal of a bad one. */
  example?: string;
  positional?: true;
  /** For a flag that is not the field's name in kebab case. */
  flag?: string;
  /** Resolved against the caller's folder. */
  path?: true;
  /** A special word that a path field accepts as it is, without resolving it as a path. */
  keyword?: string;
  /** May also come from `--stdin`, or from the file that `fileFlag` names. */
  longText?: { fileFlag: string; maxBytes: number };
  /** The words of a command line; those that start with ./ or ../ are resolved. */
  commandWords?: true;
  /** Read as JSON, or else as a string. */
  json?: true;
  /** Names a file of JSON, which the client reads, and sends as a value. */
  jsonFile?: true;
  /** Each use of the flag opens a group `{id, [field]: […]}`, which the member flags after it fill. */
  members?: { flag: string; field: string };
}

export interface Operation {
  summary: string;
  /** The words after `cockpit`. */
  example: string;
  input: z.ZodObject;
  output: z.ZodType;
  /** Flags that the client acts on, and does not send. */
  clientInput?: z.ZodObject;
  changes?: true;
  /** Calls for the same task take turns. */
  exclusive?: "task";
  /** The client carries it out, so it has no route. */
  local?: true;
  /** The operation starts programs, and they get the caller's environment. */
  usesEnvironment?: true;
  /** The reply has `generatedAt` beside `data`. */
  stamped?: true;
  /** Offered as an MCP tool. */
  tool?: true;
  /** The operation has an HTTP route but no CLI command. */
  routeOnly?: true;
}

export const field = <Schema extends z.ZodType>(schema: Schema, description: string, cli: CliHint = {}): Schema =>
  schema.meta({ description, cli });

export const nonBlank = z.string().regex(/\S/, "must not be blank");

export const identifier = z.string().regex(/^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$/, ruleMessages.not_an_identifier);

export const key = z.string().regex(/^[A-Za-z0-9._:-]{1,128}$/, "must be 1 to 128 of A-Z a-z 0-9 . _ : -");

export const path = z.string().regex(/^\/[^\0]*$/, ruleMessages.not_a_path);

export const displayName = nonBlank.refine((name) => [...name].length <= limits.nameCharacters, {
  error: `must be at most ${limits.nameCharacters} characters`,
  params: { reason: "too_long", values: { maximum: limits.nameCharacters } },
});

export const flag = (description: string): z.ZodOptional<z.ZodBoolean> => field(z.boolean().optional(), description);

export const word = (description: string, value: string): z.ZodOptional<z.ZodString> =>
  field(nonBlank.optional(), description, { value });

export function longText<Schema extends z.ZodType<string | undefined>>(
  schema: Schema,
  description: string,
  fileFlag: string,
  maxBytes: number = limits.textBytes,
): Schema {
  return field(schema, `${description} (up to ${formatBytes(maxBytes)})`, {
    value: "TEXT",
    longText: { fileFlag, maxBytes },
  });
}

export const taskId = field(nonBlank, "A task's id, or at least its first 4 characters", {
  positional: true,
  value: "ID",
});

export const oneTask = z.strictObject({ taskId });

export const shellCommand = nonBlank.refine((text) => !text.includes("\0"), "must not hold a NUL character");

export const mediaPaths = field(
  z.array(z.string()).optional(),
  `A local file to attach, up to ${limits.mediaFiles} times`,
  {
    value: "PATH",
    path: true,
  },
);

export const timeout = field(
  z.number().min(0).optional(),
  `How long to wait: ${DEFAULT_TIMEOUT_SECONDS} by default, or without limit for a person at a terminal`,
  { value: "SECONDS" },
);

export const check = flag("Exit 4 unless the outcome is `ended`, `verified` or `landed`");

export const plan = flag("Have the agent propose a plan, and change nothing until that is approved");

export const outputSchema = field(
  z.record(z.string(), z.unknown(), "must be a JSON Schema, which is an object").optional(),
  "A JSON Schema for the answer, which the report then gives as a checked `output`",
  { value: "FILE", jsonFile: true },
);

export const nothing = z.strictObject({});
