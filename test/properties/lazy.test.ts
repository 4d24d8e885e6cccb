// A reply that is sent in parts says the same as one that is written at once.
import fc from "fast-check";
import { expect, test } from "vitest";
import { jsonPartsOf, LazyList, LazyText, PART_LENGTH, partsOf } from "../../src/helpers/lazy.ts";

const long = fc.string({ unit: "binary", minLength: 1 }).map((text) => text.repeat(PART_LENGTH / text.length + 2));
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(fc.jsonValue(), fc.constant(undefined), long),
    long.map((text) => new LazyText(() => partsOf(text))),
    long.map((text) => LazyText.ofUtf8(Buffer.from(text))),
    fc.array(tie("value"), { maxLength: 3 }),
    fc.array(tie("value"), { maxLength: 3 }).map((entries) => new LazyList(() => entries)),
    fc.dictionary(fc.string(), tie("value"), { maxKeys: 3 }),
  ),
}));

test("the parts of any data join to its JSON", () => {
  fc.assert(
    fc.property(value, (data) => {
      const bytes = Buffer.concat([...jsonPartsOf({ data })].map(({ text }) => Buffer.from(text)));
      expect(JSON.stringify(JSON.parse(bytes.toString())) === JSON.stringify({ data })).toBe(true);
    }),
    { numRuns: 50 },
  );
});
