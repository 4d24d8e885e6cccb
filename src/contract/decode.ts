import { messageOf } from "../helpers/errors.ts";
import { harmfulCharacters } from "../helpers/odd-characters.ts";
import { invalidArgument } from "./errors.ts";

/** Decodes UTF-8 and drops a byte-order mark. */
export function decodeText(bytes: Uint8Array, source: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw invalidArgument(`${source} is not valid UTF-8. Save it as UTF-8 and try again.`);
  }
}

function countMistakes(json: string): number {
  try {
    JSON.parse(json);
    return 0;
  } catch {
    return 1;
  }
}

export function decodeJson(bytes: Uint8Array, source: string): unknown {
  const text = decodeText(bytes, source);
  try {
    return JSON.parse(text);
  } catch (error) {
    const [odd] = harmfulCharacters(text, countMistakes);
    if (odd) {
      const lines = text.slice(0, odd.offset + 1).split("\n");
      throw invalidArgument(
        `${source} is not valid JSON at line ${lines.length}, column ${lines.at(-1)?.length}. ${odd.message}`,
      );
    }
    throw invalidArgument(`${source} is not valid JSON (${messageOf(error)}). Correct it and try again.`);
  }
}
