// What Cockpit says to a person, in the command line's words, by reason. The app has its own words for each reason.
// Stored text is told by these same patterns, so a sentence that is reworded here shows unchanged where it was stored.
import { CockpitError, type ErrorCode, type Values } from "../errors.ts";
import { agents } from "./agents.ts";
import { automation } from "./automation.ts";
import { bounds } from "./bounds.ts";
import { clauses } from "./clauses.ts";
import { endings } from "./endings.ts";
import { landing } from "./landing.ts";
import { leads } from "./leads.ts";
import { tasks } from "./tasks.ts";
import { work } from "./work.ts";

export const sentences = {
  ...tasks,
  ...bounds,
  ...agents,
  ...work,
  ...landing,
  ...automation,
  ...endings,
  ...leads,
  ...clauses,
};

export type SentenceReason = keyof typeof sentences;

type NamesIn<Text> = Text extends `${string}{${infer Name}}${infer Rest}` ? Name | NamesIn<Rest> : never;
type ValuesOf<Reason extends SentenceReason> = Record<NamesIn<(typeof sentences)[Reason]>, Values[string]>;
type Arguments<Reason extends SentenceReason, Rest extends unknown[] = []> = keyof ValuesOf<Reason> extends never
  ? [values?: Record<string, never>, ...Rest]
  : [values: ValuesOf<Reason>, ...Rest];

export const PLACEHOLDER = /\{(\w+)\}/g;

const fill = (reason: SentenceReason, values: Values = {}): string =>
  sentences[reason].replace(PLACEHOLDER, (_whole, name: string) => String(values[name]));

export const sentence = <Reason extends SentenceReason>(reason: Reason, ...[values]: Arguments<Reason>): string =>
  fill(reason, values);

export const errorFor = <Reason extends SentenceReason>(
  code: ErrorCode,
  reason: Reason,
  ...[values, field]: Arguments<Reason, [field?: string]>
): CockpitError => new CockpitError(code, fill(reason, values), { reason, field, values });
