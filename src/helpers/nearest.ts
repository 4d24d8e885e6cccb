import { closest } from "fastest-levenshtein";

/** The sentence that follows the refusal of an unknown name. */
export const suggestNearest = (given: string, known: string[]): string =>
  known.length > 0 ? `Did you mean \`${closest(given, known)}\`?` : "";
