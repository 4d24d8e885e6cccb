// Spoiled copies of well-formed JSON, which reach further into a reader than random values do.
import fc from "fast-check";

export const SEED = Number(process.env.FUZZ_SEED ?? 20261225);

const DEEP = "deeply nested";
const awkward = [
  undefined,
  null,
  true,
  0,
  -1,
  0.5,
  1e308,
  "",
  "\0",
  "\ud800",
  "__proto__",
  "constructor",
  [],
  {},
  [null],
];
const unprintable = { toString: 0, length: 1 };

export const junk = fc.oneof(fc.constantFrom<unknown>(...awkward, unprintable, DEEP), fc.jsonValue({ maxDepth: 2 }));

/** One line of JSON. It may nest more deeply than JSON.stringify can. */
export const lineOf = (value: unknown) =>
  `${JSON.stringify(value ?? null).replaceAll(`"${DEEP}"`, () => `${'{"a":'.repeat(20_000)}0${"}".repeat(20_000)}`)}\n`;

function pathsIn(value: unknown): string[][] {
  if (typeof value !== "object" || value === null) return [[]];
  return [[], ...Object.entries(value).flatMap(([key, inner]) => pathsIn(inner).map((path) => [key, ...path]))];
}

function replaced(value: any, [key, ...rest]: string[], replacement: unknown): unknown {
  if (key === undefined) return replacement;
  return Object.assign(Array.isArray(value) ? [...value] : { ...value }, {
    [key]: replaced(value[key], rest, replacement),
  });
}

/** The value with junk in one of its places, or instead of it. */
export const spoiled = (value: unknown) =>
  fc.tuple(fc.constantFrom(...pathsIn(value)), junk).map(([path, replacement]) => replaced(value, path, replacement));

/** The value with each awkward value in each of its places, one at a time. */
export const everySpoiling = (value: unknown) =>
  pathsIn(value).flatMap((path) => [...awkward, unprintable].map((one) => replaced(value, path, one)));

/** The frames in order, with some spoiled, and some joined by one from elsewhere in the list. */
export function spoiledSequence(frames: object[]) {
  const misplaced = fc.constantFrom(...frames);
  const fateOf = (frame: object) =>
    fc.oneof(
      { weight: 10, arbitrary: fc.constant<unknown[]>([frame]) },
      { weight: 3, arbitrary: fc.tuple(spoiled(frame)) },
      { weight: 1, arbitrary: fc.tuple(fc.oneof(misplaced, misplaced.chain(spoiled)), fc.constant(frame)) },
    );
  return fc.noBias(fc.tuple(...frames.map(fateOf))).map((fates) => fates.flat());
}
