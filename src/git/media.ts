import { constants } from "node:fs";
import { access, copyFile, mkdir, stat } from "node:fs/promises";
import { basename, dirname, isAbsolute, join } from "node:path";
import { CockpitError } from "../contract/errors.ts";
import { limits } from "../contract/limits.ts";
import { errorFor } from "../contract/sentences/index.ts";
import type { Media } from "../contract/views.ts";
import { formatBytes } from "../helpers/bytes.ts";
import { recognise } from "./media-kind.ts";

export const mediaRejected = (path: string, cause: string, advice: string): CockpitError =>
  new CockpitError("media_rejected", `${path} cannot be attached: ${cause}. ${advice}`);

async function inspect(path: string): Promise<Media> {
  if (!isAbsolute(path)) throw mediaRejected(path, "only local files are taken, not URLs", "Download it first.");
  const file = await access(path, constants.R_OK)
    .then(() => stat(path))
    .catch(() => null);
  if (!file?.isFile()) throw errorFor("media_rejected", "media_unreadable", { file: path }, "media");
  const refuseOver = (limit: number, what: string): void => {
    if (file.size > limit)
      throw errorFor("media_rejected", "media_too_large", { file: path, limit: formatBytes(limit), what }, "media");
  };
  refuseOver(limits.mediaFileBytes, "a file");
  if (/\.json$/i.test(path)) refuseOver(limits.mediaJsonBytes, "JSON");
  const recognised = await recognise(path);
  if ("refusal" in recognised)
    throw errorFor("media_rejected", "media_of_wrong_kind", { file: path, detail: recognised.refusal }, "media");
  return { name: basename(path), path, size: file.size, ...recognised };
}

/** Checks the originals against every limit, before anything is copied. */
export async function inspectMedia(paths: string[]): Promise<Media[]> {
  if (paths.length > limits.mediaFiles) {
    throw mediaRejected(`${paths.length} files`, `the limit is ${limits.mediaFiles} files`, "Attach fewer.");
  }
  const files: Media[] = [];
  for (const path of paths) files.push(await inspect(path));
  if (files.reduce((total, { size }) => total + size, 0) > limits.mediaTotalBytes) {
    const cause = `together they are over the limit of ${formatBytes(limits.mediaTotalBytes)}`;
    throw mediaRejected("The files", cause, "Attach fewer.");
  }
  return files;
}

/** The system does the copying, so no file passes through the daemon's memory. */
export async function copyMedia(originals: Media[], folder: string): Promise<Media[]> {
  const copies: Media[] = [];
  for (const [index, original] of originals.entries()) {
    // A folder for each, so that files keep their names even when two share one.
    const path = join(folder, String(index + 1), original.name);
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    await copyFile(original.path, path, constants.COPYFILE_FICLONE);
    copies.push({ ...original, path });
  }
  return copies;
}
