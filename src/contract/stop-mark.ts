import { writeFileSync } from "node:fs";
import type { HomePaths } from "./home.ts";

/** Tells a dashboard, and any other client that is between two calls, not to start the daemon again. */
export function markStopped({ stopped }: HomePaths): void {
  try {
    writeFileSync(stopped, "", { mode: 0o600 });
  } catch {
    // A full disk must not keep the daemon from stopping.
  }
}
