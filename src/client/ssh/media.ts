// Files on their way to another machine.
import { constants, createReadStream } from "node:fs";
import { access, stat } from "node:fs/promises";
import { CockpitError } from "../../contract/errors.ts";
import { limits } from "../../contract/limits.ts";
import { formatBytes, KB } from "../../helpers/bytes.ts";
import type { Upload } from "./frames.ts";

const CHUNK_BYTES = 192 * KB;

export const mediaOf = (body: object): string[] => (body as { media?: string[] }).media ?? [];

async function sizeOf(path: string): Promise<number> {
  const file = await Promise.all([stat(path), access(path, constants.R_OK)]).catch(() => null);
  if (file?.[0].isFile()) return file[0].size;
  throw new CockpitError("media_rejected", `${path} is not a file that can be read on this machine. Check the path.`);
}

/** The daemon there has the last word. This only spares an upload that it would surely refuse. */
export async function refuseHopelessMedia(paths: string[]): Promise<void> {
  const { mediaFiles, mediaFileBytes, mediaTotalBytes } = limits;
  const sizes = await Promise.all(paths.map(sizeOf));
  const total = sizes.reduce((sum, size) => sum + size, 0);
  if (sizes.length <= mediaFiles && Math.max(...sizes) <= mediaFileBytes && total <= mediaTotalBytes) return;
  throw new CockpitError(
    "media_rejected",
    `The media is over a limit: ${mediaFiles} files, ${formatBytes(mediaFileBytes)} each, ${formatBytes(mediaTotalBytes)} together. Attach less, or copy it there and name it in the text.`,
  );
}

export async function* uploadsOf(id: number, paths: string[]): AsyncGenerator<Upload> {
  for (const [index, source] of paths.entries()) {
    const frameOf = (base64: string): Upload => ({ kind: "upload", id, index, source, base64 });
    // An empty file has no chunk, and must exist there too.
    yield frameOf("");
    for await (const chunk of createReadStream(source, { highWaterMark: CHUNK_BYTES }) as AsyncIterable<Buffer>) {
      yield frameOf(chunk.toString("base64"));
    }
  }
}
