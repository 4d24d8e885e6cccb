// The app's own words for what the daemon says. This is loaded when the first of them is needed.
import type { CockpitError, Values } from "../../../contract/errors.ts";
import { formatNumber, isJapanese } from "../index.ts";
import { codes } from "./codes.ts";
import { input } from "./input.ts";
import type { Wording } from "./wording.ts";

export interface Worded {
  text: string;
  /** Another's words, such as git's, or the command line's where the app has only general ones. */
  detail?: string;
}

const fill = ([english, japanese]: Wording, values: Values = {}): string =>
  (isJapanese() ? japanese : english).replace(/\{(\w+)\}/g, (_whole, name: string) => {
    const value = values[name] ?? "";
    return typeof value === "number" ? formatNumber(value) : value;
  });

export function wordRefusal({ code, message, particulars: { reason, values } }: CockpitError): Worded {
  return reason && reason in input
    ? { text: fill(input[reason as keyof typeof input], values) }
    : { text: fill(codes[code]), detail: message };
}
