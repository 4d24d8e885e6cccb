// Building blocks for the schemas of agents' frames. Agents change with every release, so the schemas are lenient:
// they require only the fields without which a frame means nothing.
import * as z from "zod";

/** Drops the frame that is being read. The message never quotes the frame, which may hold secrets. */
export class MalformedFrame extends Error {}

/** Checks a frame or a part of one, and throws `MalformedFrame` if it does not fit. `what` must be a fixed text. */
export function read<Value>(schema: z.ZodType<Value>, value: unknown, what: string): Value {
  const { success, data, error } = schema.safeParse(value);
  if (success) return data;
  throw new MalformedFrame(`${what} has a missing or invalid ${error.issues[0]?.path.join(".") || "body"}`);
}

/** A field that counts as absent when it is null or of the wrong type. */
export const optional = <Value>(schema: z.ZodType<Value>): z.ZodCatch<z.ZodOptional<z.ZodType<Value>>> =>
  schema.optional().catch(undefined);

/** A list that leaves out the entries that do not fit. */
export const listOf = <Entry>(entry: z.ZodType<Entry>): z.ZodType<Entry[]> =>
  z.array(optional(entry)).transform((entries) => entries.filter((one) => one !== undefined));

/** Reads a kind that the union does not list as null. A kind that it lists must still fit its schema. */
export function orUnknownKind<Union extends z.ZodDiscriminatedUnion<readonly z.ZodObject[]>>(
  union: Union,
): z.ZodType<z.output<Union> | null> {
  const { discriminator } = union.def;
  const kinds = new Set(union.options.flatMap(({ shape }) => [...(shape[discriminator] as z.ZodLiteral).values]));
  const isUnknown = (value: unknown): boolean => {
    const kind = isRecord(value) ? value[discriminator] : undefined;
    return typeof kind === "string" && !kinds.has(kind);
  };
  return z.preprocess((value) => (isUnknown(value) ? null : value), union.nullable());
}

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** An object that is passed on untouched. Grants are made from its JSON, so even the order of its keys must stay. */
export const record = z.custom<Record<string, unknown>>(isRecord);

/** A field that is only passed on, compared or tested for truth. */
export const anything = z.unknown().optional();

export const optionalText = optional(z.string());

export const toText = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));

/** Text that must not be lost, such as an error or a command to approve. A value of another type becomes its JSON. */
export const shownText = z
  .unknown()
  .transform((value) => (value === null || value === undefined ? undefined : toText(value)))
  .optional();

/** A count, a cost or a share. The bound keeps sums of them finite. */
export const amount = z.number().min(0).max(Number.MAX_SAFE_INTEGER);
