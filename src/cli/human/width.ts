// How much of a terminal's line a text takes.
import stripAnsi from "strip-ansi";

/** ASCII, and the signs that Cockpit itself draws with. Each is one column wide. */
const NARROW = /^[ -~…•–·─│↳↵✓✗]*$/;
/** Node's segmenter is quadratic in the length of its text, so it gets a piece at a time. */
const SEGMENTED_AT_ONCE = 256;
const graphemeWidths = new Map<string, number>();
let segmenter: Intl.Segmenter | undefined;

/** What a person takes for one character each, such as a letter with its accent. */
export function* graphemesOf(text: string): Generator<string> {
  if (NARROW.test(text)) return yield* text;
  segmenter ??= new Intl.Segmenter();
  for (let start = 0; start < text.length; ) {
    const end = start + SEGMENTED_AT_ONCE;
    const graphemes = Array.from(segmenter.segment(text.slice(start, end)), ({ segment }) => segment);
    // The last two may be parts of one that goes on in the next piece.
    for (const grapheme of end < text.length && graphemes.length > 2 ? graphemes.slice(0, -2) : graphemes) {
      start += grapheme.length;
      yield grapheme;
    }
  }
}

// Loaded only if need be, as it builds large tables and most text is narrow.
const stringWidth = (text: string): number => (require("string-width") as typeof import("string-width")).default(text);

/** In columns. Escape sequences take none. */
export function widthOf(painted: string): number {
  const text = stripAnsi(painted);
  if (NARROW.test(text)) return text.length;
  let width = 0;
  for (const grapheme of text.length === 1 ? text : graphemesOf(text)) {
    if (!graphemeWidths.has(grapheme)) graphemeWidths.set(grapheme, stringWidth(grapheme));
    width += graphemeWidths.get(grapheme) ?? 0;
  }
  return width;
}
