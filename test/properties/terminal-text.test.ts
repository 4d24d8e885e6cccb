// Fitting any text to a terminal's columns.
import fc from "fast-check";
import stringWidth from "string-width";
import { expect, test } from "vitest";
import { wrap } from "../../src/cli/dashboard/page.ts";
import { graphemesOf, shorten, widthOf } from "../../src/cli/human/text.ts";

const pieces = ["a", "word", " ", "  ", "合計", "、", "ﾛｸﾞ", "e\u0301", "👩‍👩‍👧", "🇯🇵", "✓", "…", "x".repeat(90)];
const texts = fc.array(fc.constantFrom(...pieces), { maxLength: 120, size: "max" }).map((parts) => parts.join(""));
const widths = fc.integer({ min: 4, max: 60 });
const check = (property: fc.IProperty<any>) => fc.assert(property, { seed: 16, numRuns: 60 });

test("a text is measured and split as the libraries would do it whole", { tags: "quick" }, () => {
  check(
    fc.property(texts, (text) => {
      expect(widthOf(text)).toBe(stringWidth(text));
      expect([...graphemesOf(text)]).toEqual(Array.from(new Intl.Segmenter().segment(text), ({ segment }) => segment));
    }),
  );
});

test("wrapping loses nothing, and no wrapped or shortened line is too wide", { tags: "quick" }, () => {
  check(
    fc.property(texts, widths, (text, width) => {
      const lines = wrap(text, width);
      expect(lines.join("")).toBe(text);
      expect([...lines, shorten(text, width)].filter((line) => stringWidth(line) > width)).toEqual([]);
      expect(shorten(text, width) === text).toBe(stringWidth(text) <= width);
    }),
  );
});
