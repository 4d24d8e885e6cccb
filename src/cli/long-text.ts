import { createReadStream } from "node:fs";
import { decodeJson, decodeText } from "../contract/decode.ts";
import { invalidArgument } from "../contract/errors.ts";
import { limits, textTooLarge } from "../contract/limits.ts";
import { messageOf } from "../helpers/errors.ts";
import { absolutePath } from "../helpers/paths.ts";
import type { Invocation, Values } from "./parse.ts";

const BYTE_ORDER_MARK_BYTES = 3;

async function readUpTo(path: string, maxBytes: number): Promise<string> {
  const source = path === "-" ? "Standard input" : path;
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of (path === "-"
      ? process.stdin
      : createReadStream(absolutePath(path))) as AsyncIterable<Buffer>) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > maxBytes + BYTE_ORDER_MARK_BYTES) break;
    }
  } catch (error) {
    throw invalidArgument(`${source} cannot be read (${messageOf(error)}). Check the path.`);
  }
  if (size > maxBytes + BYTE_ORDER_MARK_BYTES) throw textTooLarge(source, maxBytes);
  return decodeText(Buffer.concat(chunks), source);
}

/** The invocation's values, with any text or JSON from a file or standard input. */
export async function inputOf({ command, values, textSource }: Invocation): Promise<Values> {
  const input = { ...values };
  for (const { field } of command.parameters.filter(({ jsonFile, field }) => jsonFile && field in values)) {
    const path = String(values[field]);
    input[field] = decodeJson(Buffer.from(await readUpTo(path, limits.configFileBytes)), path);
  }
  if (!textSource?.parameter.longText) return input;
  const { field, longText } = textSource.parameter;
  return { ...input, [field]: await readUpTo(textSource.path, longText.maxBytes) };
}
