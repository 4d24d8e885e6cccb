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

/** The failure's field, the fields that hold that one, and last its code. */
function suspectsOf(error: unknown): string[] {
  const parts = fieldOf(error)?.split(".") ?? [];
  const fields = parts.map((_part, index) => parts.slice(0, parts.length - index).join("."));
  return error instanceof CockpitError ? [...fields, error.code] : fields;
}

/** Controls list what they answer for in `data-blame`. */
export function controlToBlame(form: HTMLFormElement, error: unknown): HTMLInputElement | undefined {
  const controls = [...form.querySelectorAll<HTMLInputElement>("[data-blame]")];
  return suspectsOf(error).flatMap((suspect) =>
    controls.filter(({ dataset }) => dataset.blame?.split(" ").includes(suspect)),
  )[0];
}
