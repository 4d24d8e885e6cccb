// Finds Cockpit's own sentences in a text. A task's failure, a notice or a landing's message is stored as the command
// line words it, by this release or an earlier one, and often beside another program's output.
import { clauses } from "../../../contract/sentences/clauses.ts";
import { endings } from "../../../contract/sentences/endings.ts";
import { PLACEHOLDER, type SentenceReason, sentences } from "../../../contract/sentences/index.ts";
import { leads } from "../../../contract/sentences/leads.ts";

export interface Found {
  reason: SentenceReason;
  values: Record<string, string>;
}

interface Pattern {
  reason: SentenceReason;
  /** Its fixed words, between the values. */
  fixed: string[];
  names: string[];
  expression: RegExp;
}

/** Cockpit's sentences come first or last, and a search through all of a long output would hold the page up. */
const SEARCHED_CHARACTERS = 4000;
const ONE_WORD = /Id$|^(task|count|seconds|turn|kind|mode|wanted|host|target|branch|node|ref|commit|time|option)$/;
const ANY_TEXT = /^(cause|detail|command|problem)$/;
const groups: Record<string, object> = { how: endings, lead: leads };
const BREAK = /[.:] |\n/;

const escaped = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
const split = (template: string): string[] => template.split(PLACEHOLDER);

function shapeOf(name: string, isFirst: boolean, isLast: boolean): string {
  const group = groups[name];
  if (group) {
    const alternatives = Object.values(group).filter((template) => !template.includes(`{${name}}`));
    const source = alternatives.map((template) => escaped(template).replace(/\\\{\w+\\\}/g, ".+?")).join("|");
    return name === "how" ? `(?:${source})(?:, which is the setting [\\w.]*\\w)?` : source;
  }
  if (ANY_TEXT.test(name)) return isLast ? "[^]*" : "[^]*?";
  if (ONE_WORD.test(name)) return "\\S+?";
  // With no fixed words before it, a value could swallow the sentence before.
  return isFirst ? `(?:(?!${BREAK.source}).){1,300}?` : ".{0,2000}?";
}

function patternOf([reason, template]: [string, string], end: string): Pattern {
  const parts = split(template);
  const source = parts.map((part, index) => {
    if (index % 2 === 0) return escaped(part);
    return `(${shapeOf(part, index === 1 && !parts[0], index === parts.length - 2 && !parts.at(-1))})`;
  });
  return {
    reason: reason as SentenceReason,
    fixed: parts.filter((_part, index) => index % 2 === 0),
    names: parts.filter((_part, index) => index % 2 === 1),
    // Text is often trimmed, which takes the space before an empty last value with it.
    expression: new RegExp(`^${source.join("").replace(/\s(?=\(\[\^\]\*\)$)/, "(?:\\s|$)")}${end}`),
  };
}

const weightOf = ({ fixed }: Pattern): number => fixed.join("").length;
const patternsOf = (entries: [string, string][], end: string): Pattern[] =>
  entries.map((entry) => patternOf(entry, end)).sort((a, b) => weightOf(b) - weightOf(a));

const parts = { ...endings, ...leads, ...clauses };
const clausePatterns = patternsOf(Object.entries(parts), "$");
const sentencePatterns = patternsOf(
  Object.entries(sentences).filter(([reason]) => !(reason in parts)),
  "(?=\\s|$)",
);

function firstMatch(patterns: Pattern[], text: string): [Found, length: number] | undefined {
  for (const { reason, names, expression } of patterns) {
    const match = expression.exec(text);
    if (!match) continue;
    const values = Object.fromEntries(names.map((name, index) => [name, match[index + 1] ?? ""]));
    return [{ reason, values }, match[0].length];
  }
  return undefined;
}

export const readClause = (text: string): Found | undefined => firstMatch(clausePatterns, text)?.[0];

/** What is not Cockpit's comes back as text, in its place. */
export function read(text: string): (Found | string)[] {
  const patterns = sentencePatterns.filter(({ fixed }) => fixed.every((words) => text.includes(words.trim())));
  const pieces: (Found | string)[] = [];
  let [at, foreignFrom] = [0, 0];
  while (at < text.length) {
    const [found, length = 0] = firstMatch(patterns, text.slice(at)) ?? [];
    if (found) {
      pieces.push(text.slice(foreignFrom, at), found);
      foreignFrom = at + length;
      at = foreignFrom + 1;
    } else {
      if (at > SEARCHED_CHARACTERS) at = Math.max(at, text.length - SEARCHED_CHARACTERS);
      const next = BREAK.exec(text.slice(at));
      at = next ? at + next.index + next[0].length : text.length;
    }
  }
  return [...pieces, text.slice(foreignFrom)].filter((piece) => piece !== "");
}
