// Something that is said, as text for the command line and as facts from which the app words it in any language.
import { messageOf } from "../../helpers/errors.ts";
import { abridge } from "../../helpers/text.ts";
import type { Facts } from "../views.ts";

/** A plain string has no facts, and is shown as it is: another's words, or what an earlier release stored. */
export type Said = string | { text: string; facts: Facts };

type Maybe = Said | null | undefined;

export const textOf = (said: Said): string => (typeof said === "string" ? said : said.text);

/** The text has all of a longer output, so the facts need not repeat it. */
const FOREIGN_CHARACTERS = 16_000;

export const factsOf = (said: Said): Facts =>
  typeof said === "string" ? [abridge(said, FOREIGN_CHARACTERS)] : said.facts;

export const PLACEHOLDER = /\{(\w+)\}/g;

/** An empty last value leaves no gap. */
export const fill = (template: string, wordsFor: (name: string) => string): string =>
  template.replace(PLACEHOLDER, (_whole, name: string) => wordsFor(name)).trimEnd();

/** Leaves out the parts that are missing or empty. */
export function joinWith(gap: string, parts: Maybe[]): Said {
  const given = parts.flatMap((part) => part || []);
  const text = given.map(textOf).join(gap);
  if (given.every((part) => typeof part === "string")) return text;
  return { text, facts: given.flatMap((part) => [gap, ...factsOf(part)]).slice(1) };
}

export const joinSentences = (...parts: Maybe[]): Said => joinWith(" ", parts);
export const joinLines = (...parts: Maybe[]): Said => joinWith("\n", parts);

type FactsOf<Name extends string> = { [Field in `${Name}Facts`]?: Facts };

export type Holding<Name extends string> = ({ [Field in Name]?: string | null } & FactsOf<Name>) | null | undefined;

/** The public form, such as `message` with `messageFacts`. It sets both, so that no earlier facts outlive their text. */
export const withFacts = <Name extends string, Given extends Maybe>(name: Name, said: Given) =>
  ({
    [name]: said && textOf(said),
    [`${name}Facts`]: said && typeof said === "object" ? said.facts : undefined,
  }) as Record<Name, Given extends Said ? string : Given> & FactsOf<Name>;

/** Reads what `withFacts` wrote. It is empty if there is no text. */
export function saidIn<Name extends string>(holder: Holding<NoInfer<Name>>, name: Name): Said {
  const [text, facts] = [holder?.[name] ?? "", (holder as FactsOf<Name> | undefined)?.[`${name}Facts`]];
  return facts ? { text, facts } : text;
}

export type Warned = { warning?: string; warningFacts?: Facts };

export const warningOf = (...parts: Maybe[]): Warned => withFacts("warning", joinSentences(...parts) || undefined);

/** For a model, which reads the text. An `input` or `output` is an agent's own JSON, and stays whole. */
export function withoutFacts<Value>(value: Value): Value {
  if (Array.isArray(value)) return value.map(withoutFacts) as Value;
  if (typeof value !== "object" || value === null) return value;
  const kept = Object.entries(value).filter(([name, inner]) => !(name.endsWith("Facts") && Array.isArray(inner)));
  const isForeign = (name: string): boolean => name === "input" || name === "output";
  return Object.fromEntries(
    kept.map(([name, inner]) => [name, isForeign(name) ? inner : withoutFacts(inner)]),
  ) as Value;
}

export class SaidError extends Error {
  constructor(readonly said: Said) {
    super(textOf(said));
  }
}

export const saidOf = (error: unknown): Said => (error instanceof SaidError ? error.said : messageOf(error));
