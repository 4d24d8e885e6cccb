// What a file is, by its content.
import { createReadStream } from "node:fs";
import { extname } from "node:path";
import { buffer } from "node:stream/consumers";
import type { MediaKind } from "../contract/views.ts";
import { KB } from "../helpers/bytes.ts";

const SAMPLE_BYTES = 64 * KB;
const DOCUMENT_TYPES =
  /^application\/(pdf|rtf|vnd\.(openxmlformats-officedocument|oasis\.opendocument|ms-(word|excel|powerpoint)))/;
/** Old Office files have the same signature as Windows installers, so their extension decides. */
const OLD_OFFICE_NAMES = /^\.(doc|xls|ppt)$/;
const NEVER_TEXT_NAMES = /^\.(png|jpe?g|gif|webp|heic|pdf|mp3|mp4|wav|mov|docx|xlsx|pptx)$/;
// biome-ignore lint/suspicious/noControlCharactersInRegex: these tell binary data from text
const BINARY_CHARACTERS = /[\x00-\x06\x0e-\x1a]/;

export type Recognised = { kind: MediaKind; mimeType: string } | { refusal: string };

async function readsAsText(path: string): Promise<boolean> {
  const sample = await buffer(createReadStream(path, { end: SAMPLE_BYTES - 1 }));
  try {
    // In stream mode, a character that the sample cuts in two is no error.
    return !BINARY_CHARACTERS.test(new TextDecoder("utf-8", { fatal: true }).decode(sample, { stream: true }));
  } catch {
    return false;
  }
}

export async function recognise(path: string): Promise<Recognised> {
  const { fileTypeFromFile } = await import("file-type");
  const extension = extname(path).toLowerCase();
  const mimeType = (await fileTypeFromFile(path))?.mime ?? "";
  const isOldOffice = mimeType === "application/x-cfb" && OLD_OFFICE_NAMES.test(extension);
  if (DOCUMENT_TYPES.test(mimeType) || isOldOffice) return { kind: "document", mimeType };
  // Before the other signatures, some of which are just two letters that a text may start with.
  if (await readsAsText(path)) {
    if (NEVER_TEXT_NAMES.test(extension)) return { refusal: `it holds plain text, not what ${extension} says` };
    return { kind: "text", mimeType: extension === ".json" ? "application/json" : "text/plain" };
  }
  const kind = (["image", "audio", "video"] as const).find((family) => mimeType.startsWith(`${family}/`));
  if (kind) return { kind, mimeType };
  const content = mimeType || "neither UTF-8 text nor a known format";
  return { refusal: `its content is ${content}, and archives and executables are not taken` };
}
