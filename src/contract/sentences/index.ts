import { CockpitError, type ErrorCode } from "../errors.ts";
import { factsOf, fill, type Said, textOf } from "./said.ts";
import { type SentenceReason, sentences } from "./table.ts";

export * from "./said.ts";

type Value = Said | number | null | undefined;
type NamesIn<Text> = Text extends `${string}{${infer Name}}${infer Rest}` ? Name | NamesIn<Rest> : never;
type ValuesOf<Reason extends SentenceReason> = Record<NamesIn<(typeof sentences)[Reason]>, Value>;
type Arguments<Reason extends SentenceReason, Rest extends unknown[] = []> = keyof ValuesOf<Reason> extends never
  ? [values?: Record<string, never>, ...Rest]
  : [values: ValuesOf<Reason>, ...Rest];

const mapValues = <To>(values: object | undefined, convert: (value: Value) => To): Record<string, To> | undefined =>
  values && Object.fromEntries(Object.entries(values).map(([name, value]) => [name, convert(value)]));

const plain = (value: Value): Exclude<Value, object> => (value && typeof value === "object" ? textOf(value) : value);

function fact(value: Value): unknown {
  if (typeof value === "string") return factsOf(value)[0];
  return value && typeof value === "object" ? value.facts : (value ?? null);
}

const say = (reason: SentenceReason, values?: Record<string, Value>): Said => ({
  text: fill(sentences[reason], (name) => String(plain(values?.[name]))),
  facts: [{ reason, values: mapValues(values, fact) }],
});

export const sentence = <Reason extends SentenceReason>(reason: Reason, ...[values]: Arguments<Reason>): Said =>
  say(reason, values);

export const errorFor = <Reason extends SentenceReason>(
  code: ErrorCode,
  reason: Reason,
  ...[values, field]: Arguments<Reason, [field?: string]>
): CockpitError => new CockpitError(code, say(reason, values), { reason, field, values: mapValues(values, plain) });
