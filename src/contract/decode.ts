import { messageOf } from "../helpers/errors.ts";
import { invalidArgument } from "./errors.ts";

/** Decodes UTF-8 and drops a byte-order mark. */
export function decodeText(bytes: Uint8Array, source: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw invalidArgument(`${source} is not valid UTF-8. Save it as UTF-8 and try again.`);
  }
}

export function decodeJson(bytes: Uint8Array, source: string): unknown {
  const text = decodeText(bytes, source);
  try {
    return JSON.parse(text);
  } catch (error) {
    throw invalidArgument(`${source} is not valid JSON (${messageOf(error)}). Correct it and try again.`);
  }
}
