// Where a bridge keeps a call's media until the daemon has copied it.
import { appendFileSync, existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { systemCodeOf } from "../../helpers/errors.ts";
import type { Upload } from "./frames.ts";

const remove = (folder: string): void => rmSync(folder, { recursive: true, force: true });

function hasEnded(pid: number): boolean {
  try {
    return !process.kill(pid, 0);
  } catch (error) {
    return systemCodeOf(error) === "ESRCH";
  }
}

export interface Received {
  source: string;
  path: string;
}

export class Uploads {
  private readonly root: string;
  private readonly calls = new Map<number, { files: Received[]; failure?: unknown }>();

  /** Each folder's name starts with its bridge's pid, so that the next bridge can clear up after a killed one. */
  constructor(home: string) {
    this.root = join(home, "uploads");
    for (const name of existsSync(this.root) ? readdirSync(this.root) : []) {
      const pid = Number.parseInt(name, 10);
      if (pid === process.pid || hasEnded(pid)) remove(join(this.root, name));
    }
  }

  /** A failure, such as a full disk, is kept as the call's answer. */
  append({ id, index, source, base64 }: Upload): void {
    const call = this.calls.get(id) ?? { files: [] };
    const path = join(this.folderOf(id), String(Number(index)), basename(source));
    this.calls.set(id, call);
    call.files[index] = { source, path };
    if (call.failure) return;
    try {
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      appendFileSync(path, Buffer.from(base64, "base64"));
    } catch (error) {
      call.failure = error;
    }
  }

  has(id: number): boolean {
    return this.calls.has(id);
  }

  receivedFor(id: number): Received[] {
    const { files = [], failure } = this.calls.get(id) ?? {};
    if (failure) throw failure;
    return files;
  }

  discard(id: number): void {
    if (this.calls.delete(id)) remove(this.folderOf(id));
  }

  discardAll(): void {
    for (const id of this.calls.keys()) this.discard(id);
  }

  private folderOf(id: number): string {
    return join(this.root, `${process.pid}-${Number(id)}`);
  }
}
