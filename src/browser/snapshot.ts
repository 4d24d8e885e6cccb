// Makes Playwright's accessibility text short, as an agent pays for each byte.
import { firstCharacters } from "../contract/text.ts";

const PART_CHARACTERS = 20_000;
const LINK_CHARACTERS = 200;
const LINE_CHARACTERS = 5000;

/** An element with no role, name or text, which cannot be clicked either. */
const BARE_WRAPPER = /^- generic( \[active\])?( \[ref=\w+\])?:?$/;

function shorten(line: string): string {
  const limit = line.startsWith("- /url:") ? LINK_CHARACTERS : LINE_CHARACTERS;
  const kept = firstCharacters(line, limit);
  return kept === line ? line : `${kept}…`;
}

function compactLines(snapshot: string): string[] {
  const lines: string[] = [];
  let ancestorIndents: number[] = [];
  for (const line of snapshot.split("\n")) {
    const content = line.trimStart();
    const indent = line.length - content.length;
    ancestorIndents = ancestorIndents.filter((ancestor) => ancestor < indent);
    if (BARE_WRAPPER.test(content)) continue;
    lines.push(" ".repeat(ancestorIndents.length) + shorten(content.replace(" [cursor=pointer]", "")));
    ancestorIndents.push(indent);
  }
  return lines;
}

/** As much as one answer holds, from a line on. Lines count from 1. */
export function partOf(snapshot: string, fromLine: number): { snapshot: string; nextLine?: number } {
  const lines = compactLines(snapshot).slice(fromLine - 1);
  let size = 0;
  const firstLeftOut = lines.findIndex((line) => {
    size += line.length + 1;
    return size > PART_CHARACTERS;
  });
  if (firstLeftOut === -1) return { snapshot: lines.join("\n") };
  return { snapshot: lines.slice(0, firstLeftOut).join("\n"), nextLine: fromLine + firstLeftOut };
}
