// The options of a drop-down.
import { type Phrase, t } from "../words/index.ts";
import type { Field } from "./fields.tsx";

export type Option = [value: string, label: string];

export const optionsOf = (values: string[]): Option[] => values.map((value) => [value, value]);

export const optionsByName = (things: { id: string; name: string }[]): Option[] =>
  things.map(({ id, name }) => [id, name]);

export const translated = (phrases: Record<string, Phrase>): Option[] =>
  Object.entries(phrases).map(([value, phrase]) => [value, t(phrase)]);

/** A choice among fixed values. `labels` has the label of each. */
export function choiceField(name: string, label: string, labels: Record<string, string>): Field {
  return { name, label, options: Object.entries(labels) };
}

/** Keeps a stored value on offer when it is no longer a choice, so that saving never picks another unasked. */
export function keeping(field: Field, stored: string | undefined, label = stored): Field {
  const { options } = field;
  if (!stored || !options || options.some(([offered]) => offered === stored)) return field;
  return { ...field, options: [...options, [stored, label ?? stored]] };
}
