import { stripVTControlCharacters } from "node:util";
import { limits } from "../../contract/limits.ts";
import { firstCharacters, UNSAFE_CHARACTERS } from "../../helpers/text.ts";

const CHARACTERS_READ = 2000;

/** A task's automatic name: the first line of its text that has a word in it, as plain text. */
export function nameFrom(text: string): string {
  const lines = stripVTControlCharacters(firstCharacters(text.trim(), CHARACTERS_READ))
    .split(/[\n\r\u2028\u2029]/)
    .map((line) => line.replace(UNSAFE_CHARACTERS, " ").replace(/\s+/g, " ").trim());
  const line = lines.find((one) => /[\p{L}\p{N}]/u.test(one)) ?? lines.find(Boolean) ?? "Task";
  return firstCharacters(line, limits.nameCharacters).trimEnd();
}
