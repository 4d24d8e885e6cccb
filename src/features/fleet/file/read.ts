// From a file to a checked definition, or to a list of mistakes with their places.
import {
  type Document,
  isAlias,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument,
  visit,
} from "yaml";
import type * as z from "zod";
import { decodeText } from "../../../contract/decode.ts";
import { CockpitError } from "../../../contract/errors.ts";
import { readEditedFile } from "../../../git/config-file.ts";
import { messageOf } from "../../../helpers/errors.ts";
import { suggestNearest } from "../../../helpers/nearest.ts";
import { harmfulCharacters } from "../../../helpers/odd-characters.ts";
import { problemsIn } from "./check.ts";
import { type Definition, fleetSchema, knownKeys, type Problem } from "./schema.ts";

const TEXT_KEYS = /^(run|default|foreach|needs|on_exhausted|title|name|description|model|account)$/;

/** Keeps a text field as it was written. YAML would otherwise read `true` as a boolean and `3.10` as 3.1. */
function keepTextAsTyped(document: Document): void {
  visit(document, {
    Pair: (_place, { key }) => (isScalar(key) && key.value === "output_contract" ? visit.SKIP : undefined),
    Scalar(place, scalar, above) {
      const key = place === "key" ? null : above.findLast(isPair)?.key;
      const isMisread = typeof scalar.value === "number" || typeof scalar.value === "boolean";
      if (isMisread && isScalar(key) && TEXT_KEYS.test(String(key.value))) scalar.value = scalar.source;
    },
  });
}

/** The position of the path's last key in the file or, if that key is missing, of its nearest parent. */
function offsetOf(document: Document, path: PropertyKey[]): number {
  let node: unknown = document.contents;
  let offset = 0;
  for (const step of path) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step) : undefined;
    node = isSeq(node) ? node.items[Number(step)] : pair?.value;
    const mark = pair?.key ?? node;
    offset = (isNode(mark) ? mark.range?.[0] : undefined) ?? offset;
  }
  return offset;
}

interface Located {
  offset: number;
  message: string;
}

function syntaxProblems(document: Document): Located[] {
  const problems = document.errors.map(({ pos, message }) => ({ offset: pos[0], message: `${message}.` }));
  const anchors = new Set<string>();
  visit(document, {
    Node(_key, node, above) {
      const offset = node.range?.[0] ?? 0;
      if (node.anchor) anchors.add(node.anchor);
      if (!isAlias(node)) return;
      if (!anchors.has(node.source))
        problems.push({ offset, message: `There is no anchor &${node.source} above this alias.` });
      if (above.some((parent) => isNode(parent) && parent.anchor === node.source)) {
        problems.push({ offset, message: `The alias *${node.source} stands inside its own anchor.` });
      }
    },
    Pair(_key, { key }) {
      if (isMap(key)) problems.push({ offset: key.range?.[0] ?? 0, message: "Text that starts with {{ needs quotes." });
      if (isScalar(key) && key.value === "__proto__")
        problems.push({ offset: key.range?.[0] ?? 0, message: "This name is reserved." });
    },
  });
  return problems;
}

const MOST_ALIASES = 10_000;
const MOST_PROBLEMS = 20;
/** Mending the syntax is progress, however many other mistakes then come to light. */
const SYNTAX_WEIGHT = 1_000_000;

function problemsOf(issue: z.core.$ZodIssue): Problem[] {
  const { path } = issue;
  if (issue.code === "unrecognized_keys") {
    return issue.keys.map((key) => ({
      path: [...path, key],
      message: knownKeys.includes(key)
        ? "this key does not belong here. Check its indentation and the node's type"
        : `unknown key. ${suggestNearest(key, knownKeys)}`,
    }));
  }
  if (issue.code === "invalid_key") return [{ path, message: issue.issues[0]?.message ?? issue.message }];
  if (issue.code !== "invalid_type") return [{ path, message: issue.message }];
  if (issue.input === undefined) return [{ path, message: "is missing. Add it" }];
  if (issue.input === null && path.length > 0) return [{ path, message: "is empty. Give it a value, or leave it out" }];
  const wanted = {
    string: "text, so put it in quotes",
    object: "a map",
    record: "a map",
    int: "a whole number",
  }[issue.expected as string];
  return [{ path, message: `must be ${wanted ?? `a ${issue.expected}`}` }];
}

export function checkDefinition(data: unknown, refuse: (problems: Problem[]) => Error): Definition {
  const parsed = fleetSchema.safeParse(data, { reportInput: true });
  const problems = parsed.success ? problemsIn(parsed.data) : parsed.error.issues.flatMap(problemsOf);
  if (!parsed.success || problems.length > 0) throw refuse(problems);
  return parsed.data;
}

export const describeProblem = ({ path, message }: Problem): string =>
  `${path.map(String).join(".") || "The file"}: ${message.trim().replace(/(?<![.?])$/, ".")}`;

/** The mistakes in a file's text. Those of syntax hide any others. */
class Mistakes extends Error {
  constructor(
    readonly found: Located[],
    readonly areOfSyntax = false,
  ) {
    super();
  }
}

function definitionIn(text: string, lineCounter?: LineCounter): Definition {
  const document = parseDocument(text, { lineCounter, merge: true, prettyErrors: false });
  const syntax = syntaxProblems(document);
  if (syntax.length > 0) throw new Mistakes(syntax, true);
  keepTextAsTyped(document);
  let data: unknown;
  try {
    data = document.toJS({ maxAliasCount: MOST_ALIASES });
  } catch (error) {
    const tooMany = `Its aliases expand past the limit of ${MOST_ALIASES}. Nest fewer of them.`;
    throw new Mistakes([{ offset: 0, message: error instanceof ReferenceError ? tooMany : `${messageOf(error)}.` }]);
  }
  const locate = (problem: Problem): Located => ({
    offset: offsetOf(document, problem.path),
    message: describeProblem(problem),
  });
  return checkDefinition(data, (problems) => new Mistakes(problems.map(locate)));
}

function countMistakes(text: string): number {
  try {
    definitionIn(text);
    return 0;
  } catch (error) {
    if (!(error instanceof Mistakes)) throw error;
    return error.found.length * (error.areOfSyntax ? SYNTAX_WEIGHT : 1);
  }
}

export function parseFleet(given: string, file: string): Definition {
  const text = given.replace(/\r\n?/g, "\n");
  const lineCounter = new LineCounter();
  try {
    return definitionIn(text, lineCounter);
  } catch (error) {
    if (!(error instanceof Mistakes)) throw error;
    // What the parser says about such a character is misleading, so it is left out.
    const odd = harmfulCharacters(text, countMistakes);
    const problems = odd.length > 0 ? odd : error.found;
    const lines = problems
      .sort((one, other) => one.offset - other.offset)
      .map(({ offset, message }) => `${file}:${Object.values(lineCounter.linePos(offset)).join(":")}: ${message}`);
    const more = lines.length > MOST_PROBLEMS ? [`There are ${lines.length - MOST_PROBLEMS} more.`] : [];
    throw new CockpitError("invalid_fleet", [...new Set(lines.slice(0, MOST_PROBLEMS)), ...more].join("\n"));
  }
}

export const readFleet = (file: string): Definition => parseFleet(decodeText(readEditedFile(file), file), file);
