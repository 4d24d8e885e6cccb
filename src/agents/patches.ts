// Edits as unified diffs.
import { structuredPatch } from "diff";

export interface Hunk {
  oldStart: number;
  oldLines: number;
  newStart: number;
  newLines: number;
  lines: string[];
}

/** Comparing takes the square of this, and nothing else may wait that long. A larger edit is shown as a rewrite. */
const MOST_CHANGED_LINES = 1000;

const marked = (sign: string, text: string): string[] =>
  text === ""
    ? []
    : text
        .replace(/\n$/, "")
        .split("\n")
        .map((line) => sign + line);

function rewrite(before: string, after: string): Hunk {
  const [removed, added] = [marked("-", before), marked("+", after)];
  return { oldStart: 1, oldLines: removed.length, newStart: 1, newLines: added.length, lines: [...removed, ...added] };
}

/** Agents give parts of files, so a missing line break at the end means nothing. */
const asLines = (text: string): string => (text === "" || text.endsWith("\n") ? text : `${text}\n`);

export function hunksOf(before: string, after: string): Hunk[] {
  const options = { context: 3, maxEditLength: MOST_CHANGED_LINES };
  return structuredPatch("", "", asLines(before), asLines(after), "", "", options)?.hunks ?? [rewrite(before, after)];
}

const range = (start: number, count: number): string => `${count === 0 ? Math.max(0, start - 1) : start},${count}`;

export const patchHeader = (from: string, to = from): string => `--- ${from}\n+++ ${to}\n`;

export const patchOf = (path: string, hunks: Hunk[]): string =>
  patchHeader(path) +
  hunks
    .map(({ oldStart, oldLines, newStart, newLines, lines }) =>
      [`@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@`, ...lines, ""].join("\n"),
    )
    .join("");

/** For an approval and a log, where line numbers would only be noise. */
export const describeEdit = (path: string, hunks: Hunk[]): string =>
  `${path}\n${hunks.map(({ lines }) => lines.join("\n")).join("\n…\n")}`;
