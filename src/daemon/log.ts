// The daemon's log. Positions in its bundle are turned into source lines only when there is a stack trace to log, as
// Node's own --enable-source-maps would keep the whole map in memory from the start.
import { readFileSync } from "node:fs";
import { SourceMap, type SourceMapPayload } from "node:module";
import { join } from "node:path";
import { format } from "node:util";
import { release } from "../contract/built.ts";
import type { Log } from "../helpers/errors.ts";

const BUNDLE_POSITION = /\bdaemon\.cjs:(\d+):(\d+)/g;

/** Remembered, so that an error which repeats does not read the map each time. */
const sourceLines = new Map<string, string>();

/** Null if the file is gone, or an upgrade has replaced it with the map of another build. */
function readSourceMap(): SourceMap | null {
  try {
    const payload: SourceMapPayload & { builtAt: number } = JSON.parse(
      readFileSync(join(__dirname, "daemon.map"), "utf8"),
    );
    return payload.builtAt === release.builtAt ? new SourceMap(payload) : null;
  } catch {
    return null;
  }
}

/** A stack trace counts lines and columns from 1, and a source map from 0. */
function sourceLineAt(map: SourceMap | null, line: number, column: number): string | undefined {
  const entry = map?.findEntry(line - 1, column - 1);
  if (!entry || !("originalSource" in entry)) return undefined;
  return `${entry.originalSource}:${entry.originalLine + 1}:${entry.originalColumn + 1}`;
}

function withSourceLines(trace: string): string {
  const text = trace.replaceAll(`${__filename}:`, "daemon.cjs:");
  const unknown = [...text.matchAll(BUNDLE_POSITION)].filter(([position]) => !sourceLines.has(position));
  const map = unknown.length > 0 ? readSourceMap() : null;
  for (const [position, line, column] of unknown) {
    sourceLines.set(position, sourceLineAt(map, Number(line), Number(column)) ?? position);
  }
  return text.replace(BUNDLE_POSITION, (position) => sourceLines.get(position) ?? position);
}

// On a full disk, the second line that cannot be written would otherwise end the daemon.
process.stderr.on("error", () => {});

/** Standard error is daemon.log, or a service manager's journal. */
const write = (level: keyof Log, text: string): void =>
  console.error("%s %s %s", new Date().toISOString(), level, text);

export const log: Log = {
  info: (message) => write("info", message),
  error: (message, cause) => write("error", withSourceLines(format("%s:", message, cause))),
};
