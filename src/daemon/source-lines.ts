// Turns positions in the daemon's bundle into the source lines that they came from. Node's own --enable-source-maps
// would keep the whole map in memory from the start; this reads it only when there is a stack trace to log.
import { readFileSync } from "node:fs";
import { SourceMap, type SourceMapPayload } from "node:module";
import { join } from "node:path";
import { release } from "../contract/built.ts";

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

export function withSourceLines(trace: string): string {
  const text = trace.replaceAll(`${__filename}:`, "daemon.cjs:");
  const unknown = [...text.matchAll(BUNDLE_POSITION)].filter(([position]) => !sourceLines.has(position));
  const map = unknown.length > 0 ? readSourceMap() : null;
  for (const [position, line, column] of unknown) {
    sourceLines.set(position, sourceLineAt(map, Number(line), Number(column)) ?? position);
  }
  return text.replace(BUNDLE_POSITION, (position) => sourceLines.get(position) ?? position);
}
