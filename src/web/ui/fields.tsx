// Forms as data. Every value is text, and a ticked box is "yes".
import { type ReactElement, useId } from "react";

export type Values = Record<string, string>;
export type Option = [value: string, label: string];

export interface Field {
  name: string;
  label: string;
  kind?: "lines" | "number" | "check" | "password" | "datetime-local";
  options?: Option[];
  suggestions?: string[];
  hint?: string;
  placeholder?: string;
  required?: boolean;
  maxLength?: number;
  /** A command or a path. */
  isCode?: boolean;
}

export const optionsOf = (values: string[]): Option[] => values.map((value) => [value, value]);

export const linesOf = (text = ""): string[] =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

/** A value that is no longer among the choices is replaced by the first choice. */
export function valueIn({ name, options }: Field, values: Values): string {
  const value = values[name] ?? "";
  return !options || options.some(([offered]) => offered === value) ? value : (options[0]?.[0] ?? "");
}

export const valuesIn = (fields: Field[], values: Values): Values =>
  Object.fromEntries(fields.map((field) => [field.name, valueIn(field, values)]));

function Control({
  field,
  value,
  onChange,
}: {
  field: Field;
  value: string;
  onChange(value: string): void;
}): ReactElement {
  const { label, kind, options, suggestions, hint, placeholder, required, maxLength, isCode } = field;
  const id = useId();
  const described = { id, name: field.name, "aria-describedby": hint && `${id}-hint` };
  const shared = {
    ...described,
    value,
    required,
    onChange: ({ target }: { target: { value: string } }) => onChange(target.value),
  };
  const typed = {
    ...shared,
    placeholder,
    maxLength,
    ...(isCode && { className: "code", spellCheck: false, autoCapitalize: "off" }),
  };
  const control = options ? (
    <select {...shared}>
      {options.map(([offered, text]) => (
        <option key={offered} value={offered}>
          {text}
        </option>
      ))}
    </select>
  ) : kind === "check" ? (
    <input
      {...described}
      type="checkbox"
      checked={value !== ""}
      onChange={({ target }) => onChange(target.checked ? "yes" : "")}
    />
  ) : kind === "lines" ? (
    <textarea {...typed} rows={3} />
  ) : (
    <input
      {...typed}
      type={kind}
      step={kind === "number" ? "any" : undefined}
      autoComplete="off"
      list={suggestions && `${id}-list`}
    />
  );
  return (
    <div className={`field ${kind ?? ""} ${isCode ? "wide" : ""}`}>
      <label htmlFor={id}>{label}</label>
      {control}
      {suggestions && (
        <datalist id={`${id}-list`}>
          {suggestions.map((suggestion) => (
            <option key={suggestion} value={suggestion} />
          ))}
        </datalist>
      )}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

export function Fields({
  fields,
  values,
  onChange,
}: {
  fields: Field[];
  values: Values;
  onChange(values: Values): void;
}): ReactElement {
  return (
    <div className="fields">
      {fields.map((field) => (
        <Control
          key={field.name}
          field={field}
          value={valueIn(field, values)}
          onChange={(value) => onChange({ ...values, [field.name]: value })}
        />
      ))}
    </div>
  );
}
