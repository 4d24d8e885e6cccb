// Breaking text into the lines of a pane. A pane scrolls by lines, so they are counted here and not left to the layout.
import { type Colour, paint } from "../human/text.ts";
import { graphemesOf, widthOf } from "../human/width.ts";

function wrapLine(line: string, width: number): string[] {
  if (line.length * 2 <= width) return [line];
  const lines: string[] = [];
  let start = 0;
  let end = 0;
  let used = 0;
  /** The last place where the line may break, and its width up to there. */
  let gap = { at: 0, used: 0 };
  for (const grapheme of graphemesOf(line)) {
    const needed = widthOf(grapheme);
    // Japanese and Chinese have no spaces, and break between any two characters.
    if (needed > 1) gap = { at: end, used };
    while (used + needed > width && end > start) {
      const cut = gap.at > start ? gap : { at: end, used };
      lines.push(line.slice(start, cut.at));
      start = cut.at;
      used -= cut.used;
    }
    end += grapheme.length;
    used += needed;
    if (grapheme === " " || needed > 1) gap = { at: end, used };
  }
  return [...lines, line.slice(start)];
}

/** The text must be free of control characters already. Nothing of it is dropped, not even a space. */
export function wrap(text: string, width: number, colour?: Colour): string[] {
  const lines = text.split("\n").flatMap((line) => wrapLine(line.replaceAll("\t", "    "), width));
  return colour ? lines.map((line) => paint(colour, line)) : lines;
}
