// Attachments from a browser, which cannot give a file's path. Each is kept here until its message has copied it.

import { createWriteStream } from "node:fs";
import { mkdir, mkdtemp, readdir, rm, stat } from "node:fs/promises";
import type { IncomingMessage } from "node:http";
import { basename, dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { limits, tooLarge } from "../../contract/limits.ts";
import { errorFor } from "../../contract/sentences/index.ts";

const KEPT_MS = 24 * 60 * 60 * 1000;
const NAME_BYTES = 255;

const remove = (folder: string): Promise<void> => rm(folder, { recursive: true, force: true });

const isFileName = (name: string): boolean =>
  name === basename(name) && !/^\.{0,2}$|\0/.test(name) && Buffer.byteLength(name) <= NAME_BYTES;

export class Uploads {
  constructor(private readonly root: string) {}

  async receive(request: IncomingMessage, name: string): Promise<{ path: string }> {
    if (!isFileName(name)) throw errorFor("invalid_argument", "bad_file_name", { name });
    // Node reads no more than the stated length.
    if (!(Number(request.headers["content-length"]) <= limits.mediaFileBytes)) {
      throw tooLarge(name, limits.mediaFileBytes, "Put it in the task's folder, and name it in the text.");
    }
    await mkdir(this.root, { recursive: true, mode: 0o700 });
    await this.dropAbandoned();
    const path = join(await mkdtemp(join(this.root, "upload-")), name);
    await pipeline(request, createWriteStream(path)).catch(async (error: unknown) => {
      await remove(dirname(path));
      throw error;
    });
    return { path };
  }

  /** Deletes the uploads among the `media` paths of a call that has succeeded. */
  async release(paths: string[] = []): Promise<void> {
    const folders = paths.map((path) => dirname(join(path))).filter((folder) => dirname(folder) === this.root);
    await Promise.all(folders.map(remove));
  }

  private async dropAbandoned(): Promise<void> {
    for (const name of await readdir(this.root)) {
      const folder = await stat(join(this.root, name)).catch(() => null);
      if (folder && folder.mtimeMs < Date.now() - KEPT_MS) await remove(join(this.root, name));
    }
  }
}
