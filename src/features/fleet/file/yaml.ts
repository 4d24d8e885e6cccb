// Helpers that need the parsed YAML document, with its source text and positions.
import { type Document, isAlias, isMap, isNode, isPair, isScalar, isSeq, visit } from "yaml";

const TEXT_KEYS = /^(run|default|foreach|needs|on_exhausted|title|name|description|model|account)$/;

/** Keeps a text field as it was written. YAML would otherwise read `true` as a boolean and `3.10` as 3.1. */
export function keepTextAsTyped(document: Document): void {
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
export function offsetOf(document: Document, path: PropertyKey[]): number {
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

export interface Located {
  offset: number;
  message: string;
}

export function syntaxProblems(document: Document): Located[] {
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
