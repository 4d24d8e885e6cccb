import { stripVTControlCharacters } from "node:util";
import { CockpitError } from "../../contract/errors.ts";
import { messageOf } from "../../helpers/errors.ts";
import { abridge } from "../../helpers/text.ts";

const REASON_LENGTH = 500;

/** Playwright's message starts with its own method's name, and ends in a long log of which one line may matter. */
export function reasonOf(error: unknown): string {
  const [first = "", ...log] = stripVTControlCharacters(messageOf(error)).split("\n");
  const telling = log.findLast((line) => /\[err\]|intercepts pointer events|element is not/.test(line));
  const parts = [first.replace(/^\w+\.\w+: (Error: )?/, ""), telling?.replace(/^[ -]*(\[pid=\d+\]\[err\] )?/, "")];
  const sentences = parts.flatMap((part) => part?.replace(/[.:?]$/, "") ?? []);
  return abridge(sentences.join(": "), REASON_LENGTH);
}

export const browserFailed = (message: string): CockpitError => new CockpitError("browser_failed", message);

export const pageFailure = (error: unknown, advice: string): CockpitError =>
  error instanceof CockpitError ? error : browserFailed(`${reasonOf(error)}. ${advice}`);
