// How words and texts are compared.
import { fold } from "../../helpers/text.ts";

/** More runs than this narrow a search no further. */
const MOST_TRIGRAMS = 24;
const EXCERPT = { before: 30, after: 130 };

/** SQLite takes a NUL for the end of a text. */
export const searchForm = (text: string): string => fold(text).replaceAll("\0", " ");

export const wordsIn = (query: string): string[] => searchForm(query).split(/\s+/).filter(Boolean);

export function holdsAll(text: string, words: string[]): boolean {
  const folded = searchForm(text);
  return words.every((word) => folded.includes(word));
}

/** A query for the texts that may hold the words. It is empty if every word is shorter than three characters. */
export function trigramQuery(words: string[]): string {
  const trigrams = words.flatMap((word) => {
    const characters = [...word];
    return characters.slice(2).map((_last, index) => characters.slice(index, index + 3).join(""));
  });
  const distinct = [...new Set(trigrams)];
  const stride = Math.ceil(distinct.length / MOST_TRIGRAMS);
  return distinct
    .filter((_trigram, index) => index % stride === 0)
    .map((trigram) => `"${trigram.replaceAll('"', '""')}"`)
    .join(" AND ");
}

/** Folding changes lengths, so the place is found as the shortest beginning that holds the word. */
function endOfFirst(characters: string[], word: string): number {
  let [low, high] = [0, characters.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (searchForm(characters.slice(0, middle).join("")).includes(word)) high = middle;
    else low = middle + 1;
  }
  return low;
}

export function excerptAround(text: string, word: string): string {
  const characters = [...text.replace(/\s+/g, " ").trim()];
  const wordEnd = endOfFirst(characters, word);
  const [start, end] = [Math.max(0, wordEnd - [...word].length - EXCERPT.before), wordEnd + EXCERPT.after];
  return `${start > 0 ? "…" : ""}${characters.slice(start, end).join("")}${end < characters.length ? "…" : ""}`;
}
