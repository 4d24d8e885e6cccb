import { closest, distance } from "fastest-levenshtein";

const MOST_CHOICES_LISTED = 12;

/** The known name that the given one is probably a typo for, or a shortening of. */
export function nearest(given: string, known: string[]): string | undefined {
  const wanted = given.toLowerCase();
  const names = known.map((name) => name.toLowerCase());
  const best = closest(wanted, names);
  // Two letters that were swapped count as two edits.
  const isSwap = (name: string): boolean => [...name].sort().join() === [...wanted].sort().join();
  const isTypo = best && distance(wanted, best) <= Math.max(isSwap(best) ? 2 : 1, Math.floor(wanted.length / 3));
  const found = isTypo ? best : names.find((name) => wanted.length >= 3 && name.startsWith(wanted));
  return found === undefined ? undefined : known[names.indexOf(found)];
}

/** The sentence that follows the refusal of an unknown name. Empty if none is near, and there are too many to list. */
export function suggestNearest(given: string, known: string[]): string {
  const names = [...new Set(known)];
  const near = nearest(given, names);
  if (near !== undefined) return `Did you mean \`${near}\`?`;
  return names.length > 0 && names.length <= MOST_CHOICES_LISTED ? `Choose from ${names.join(", ")}.` : "";
}
