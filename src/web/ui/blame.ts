// Which field of a form a failure is about.
import { createContext } from "react";
import { CockpitError } from "../../contract/errors.ts";
import { fieldOf } from "../words/failures.ts";

export interface Blame {
  error: unknown;
  /** Missing if no field of the form is at fault. */
  name?: string;
}

/** The latest failure of the form around a field. */
export const BlameContext = createContext<Blame | null>(null);

/** What to look for, best first: for the field `a.b`, that is `a.b`, then `a`, then the error code. */
function suspectsOf(error: unknown): string[] {
  const parts = fieldOf(error)?.split(".") ?? [];
  const fields = parts.map((_part, index) => parts.slice(0, parts.length - index).join("."));
  return error instanceof CockpitError ? [...fields, error.code] : fields;
}

/** Each control lists in `data-blame` the fields and error codes that are shown at it. */
export function controlToBlame(form: HTMLFormElement, error: unknown): HTMLInputElement | undefined {
  const controls = [...form.querySelectorAll<HTMLInputElement>("[data-blame]")];
  return suspectsOf(error).flatMap((suspect) =>
    controls.filter(({ dataset }) => dataset.blame?.split(" ").includes(suspect)),
  )[0];
}
