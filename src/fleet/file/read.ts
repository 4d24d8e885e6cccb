// From a file to a checked definition, or to a list of mistakes with their places.
import { readFileSync, statSync } from "node:fs";
import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from "yaml";
import type * as z from "zod";
import { CockpitError, messageOf } from "../../contract/errors.ts";
import { limits, tooLarge } from "../../contract/limits.ts";
import { suggestNearest } from "../../contract/nearest.ts";
import { decodeText } from "../../contract/text.ts";
import { problemsIn } from "./check.ts";
import { type Definition, fleetSchema, knownKeys, type Problem } from "./schema.ts";

const MOST_ALIASES = 10_000;
const MOST_PROBLEMS = 20;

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
  const wanted = {
    string: "text, in quotes if it starts with {{",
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

/** Where the last key of the path stands, or else the nearest one above it. */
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

export function parseFleet(text: string, file: string): Definition {
  const lineCounter = new LineCounter();
  const document = parseDocument(text.replaceAll("\r\n", "\n"), { lineCounter, merge: true, prettyErrors: false });
  const refusal = (problems: Located[]): CockpitError => {
    const lines = problems
      .sort((one, other) => one.offset - other.offset)
      .map(({ offset, message }) => `${file}:${Object.values(lineCounter.linePos(offset)).join(":")}: ${message}`);
    const more = lines.length > MOST_PROBLEMS ? [`There are ${lines.length - MOST_PROBLEMS} more.`] : [];
    return new CockpitError("invalid_fleet", [...new Set(lines.slice(0, MOST_PROBLEMS)), ...more].join("\n"));
  };
  const syntax = syntaxProblems(document);
  if (syntax.length > 0) throw refusal(syntax);
  let data: unknown;
  try {
    data = document.toJS({ maxAliasCount: MOST_ALIASES });
  } catch (error) {
    const tooMany = `Its aliases expand past the limit of ${MOST_ALIASES}. Nest fewer of them.`;
    throw refusal([{ offset: 0, message: error instanceof ReferenceError ? tooMany : `${messageOf(error)}.` }]);
  }
  return checkDefinition(data, (problems) =>
    refusal(
      problems.map((problem) => ({ offset: offsetOf(document, problem.path), message: describeProblem(problem) })),
    ),
  );
}

export function readFleet(file: string): Definition {
  if (statSync(file).size > limits.configFileBytes) throw tooLarge(file, limits.configFileBytes, "Shorten it.");
  return parseFleet(decodeText(readFileSync(file), file), file);
}
