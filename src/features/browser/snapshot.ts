// Shortens Playwright's accessibility text, because every byte costs the agent tokens.
import { firstCharacters } from "../../helpers/text.ts";

const PART_CHARACTERS = 20_000;
const LINK_CHARACTERS = 200;
const LINE_CHARACTERS = 5000;

/** An element with no role, name or text, which cannot be clicked either. */
const BARE_WRAPPER = /^- generic( \[active\])?( \[ref=\w+\])?:?$/;

/** Its text follows the colon, or is on the lines below. */
const FILLED_FIELD = /^(- '?textbox .*?\[ref=(\w+)\][^:]*:)/;

export const filledFieldsIn = (snapshot: string): string[] =>
  snapshot.split("\n").flatMap((line) => FILLED_FIELD.exec(line.trimStart())?.[2] ?? []);

function shorten(line: string): string {
  const limit = line.startsWith("- /url:") ? LINK_CHARACTERS : LINE_CHARACTERS;
  const kept = firstCharacters(line, limit);
  return kept === line ? line : `${kept}…`;
}

function compactLines(snapshot: string, passwordFields: string[]): string[] {
  const lines: string[] = [];
  let ancestorIndents: number[] = [];
  let hiddenBelow = Number.POSITIVE_INFINITY;
  for (const line of snapshot.split("\n")) {
    const content = line.trimStart();
    const indent = line.length - content.length;
    if (indent > hiddenBelow) continue;
    const [, field, reference = ""] = FILLED_FIELD.exec(content) ?? [];
    const isPassword = passwordFields.includes(reference);
    hiddenBelow = isPassword ? indent : Number.POSITIVE_INFINITY;
    ancestorIndents = ancestorIndents.filter((ancestor) => ancestor < indent);
    if (BARE_WRAPPER.test(content)) continue;
    const shown = isPassword ? `${field} (password)` : content.replace(" [cursor=pointer]", "");
    lines.push(" ".repeat(ancestorIndents.length) + shorten(shown));
    ancestorIndents.push(indent);
  }
  return lines;
}

/** Returns as many lines as fit in one answer, starting at the given line. Lines count from 1. */
export function partOf(
  snapshot: string,
  passwordFields: string[],
  fromLine: number,
): { snapshot: string; nextLine?: number } {
  const lines = compactLines(snapshot, passwordFields).slice(fromLine - 1);
  let size = 0;
  const firstLeftOut = lines.findIndex((line) => {
    size += line.length + 1;
    return size > PART_CHARACTERS;
  });
  if (firstLeftOut === -1) return { snapshot: lines.join("\n") };
  return { snapshot: lines.slice(0, firstLeftOut).join("\n"), nextLine: fromLine + firstLeftOut };
}
