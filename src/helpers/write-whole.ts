import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** A reader never sees half of it. */
export function writeWhole(folder: string, name: string, content: string | Buffer, mode = 0o600): void {
  const path = join(folder, name);
  writeFileSync(`${path}.new`, content, { mode });
  renameSync(`${path}.new`, path);
}
