import { format } from "node:util";
import type { Log } from "../helpers/log.ts";
import { withSourceLines } from "./source-lines.ts";

// On a full disk, the second line that cannot be written would otherwise end the daemon.
process.stderr.on("error", () => {});

/** Standard error is daemon.log, or a service manager's journal. */
const write = (level: keyof Log, text: string): void =>
  console.error("%s %s %s", new Date().toISOString(), level, text);

export const log: Log = {
  info: (message) => write("info", message),
  error: (message, cause) => write("error", withSourceLines(format("%s:", message, cause))),
};
