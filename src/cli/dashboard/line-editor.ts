// One line of input. Readline does the editing, with the keys of a shell, and draws nothing.
import { createInterface } from "node:readline";
import { PassThrough } from "node:stream";
import { plain, shorten } from "../human/text.ts";
import { graphemesOf, widthOf } from "../human/width.ts";
import type { Key } from "./terminal.ts";

/** A line feed would end readline's line. This is a noncharacter, which no text holds. */
const LINE_FEED = "\ufdd0";
const EDITING_KEYS = /^(backspace|delete|home|end|(ctrl-|alt-)?(left|right)|ctrl-[abefhkuwy]|alt-(b|f|d|backspace))$/;

const shown = (text: string): string => text.replaceAll(LINE_FEED, "↵").replaceAll("\t", " ");

export class LineEditor {
  private readonly readline = createInterface({ input: new PassThrough(), terminal: true });

  constructor(initial: string) {
    this.insert(initial);
  }

  get text(): string {
    return this.readline.line.replaceAll(LINE_FEED, "\n");
  }

  press({ name, text, keypress }: Key): void {
    if (EDITING_KEYS.test(name)) this.readline.write(null, keypress);
    else this.insert(name === "alt-enter" ? "\n" : text);
  }

  /** The part around the cursor that fits, and the cursor's column in it. */
  view(width: number): { text: string; column: number } {
    const { line, cursor } = this.readline;
    let before = "";
    for (const grapheme of [...graphemesOf(shown(line.slice(Math.max(0, cursor - 8 * width), cursor)))].reverse()) {
      if (widthOf(grapheme + before) > width - 2) break;
      before = grapheme + before;
    }
    const column = widthOf(before);
    return { text: before + shorten(shown(line.slice(cursor)), width - column), column };
  }

  private insert(text: string): void {
    if (text) this.readline.write(plain(text.replace(/\r\n?/g, "\n")).replaceAll("\n", LINE_FEED));
  }
}
