// What the dashboard asks and tells a person. While a dialog is open, it gets the keys.
import { createInterface } from "node:readline";
import { PassThrough } from "node:stream";
import { toFailure } from "../../contract/errors.ts";
import { type Colour, graphemesOf, plain, shorten, widthOf } from "../human/text.ts";
import type { Page } from "./page.ts";
import type { Key } from "./terminal.ts";

/** A line feed would end readline's line. This is a noncharacter, which no text holds. */
const LINE_FEED = "\ufdd0";
const EDITING_KEYS = /^(backspace|delete|home|end|(ctrl-|alt-)?(left|right)|ctrl-[abefhkuwy]|alt-(b|f|d|backspace))$/;

const shown = (text: string): string => text.replaceAll(LINE_FEED, "↵").replaceAll("\t", " ");

/** One line of input. Readline does the editing, with the keys of a shell, and draws nothing. */
class LineEditor {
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

const FAILURE_STAYS_MS = 3000;

interface Dialog {
  /** The question, above the last line. */
  label: string;
  /** Shown in place of the tasks. */
  page?: Page;
  /** The last line is this editor, or else the hint. */
  editor?: LineEditor;
  hint?: string;
  /** The request that answering would approve. */
  approves?: string;
  press(key: Key): void;
}

interface Notice {
  text: string;
  colour: Colour;
}

/** Aborts an action without a message, as the person has pressed Escape. */
class Dismissed extends Error {}

type Choice = Pick<Dialog, "label" | "page" | "approves"> & { hint: string; keys: string[] };
type AskOptions = { initial?: string; page?: Page; draft?: string };

export class Dialogs {
  current: Dialog | undefined;
  notice: Notice | undefined;
  private saidAt = 0;
  /** Texts that were typed and not delivered, by what they were for. */
  private readonly drafts = new Map<string, string>();

  constructor(private readonly onChange: () => void) {}

  say(text: string, colour: Colour = "green"): void {
    this.notice = { text: plain(text), colour };
    this.saidAt = performance.now();
    this.onChange();
  }

  sayDone(text: string, warning: string | undefined): void {
    this.say(`${text} ${warning ?? ""}`, warning ? "yellow" : "green");
  }

  /** A failure may come while the person is typing, and must not vanish before it is seen. */
  clearNotice(): void {
    if (this.notice?.colour !== "red" || performance.now() - this.saidAt > FAILURE_STAYS_MS) this.notice = undefined;
  }

  sayFailure(error: unknown): void {
    if (!(error instanceof Dismissed)) this.say(toFailure(error).error, "red");
  }

  /** Waits for one of the keys. */
  choose({ keys, ...shown }: Choice): Promise<string> {
    return this.open<string>(shown, ({ name }, answer, dismiss) => {
      if (keys.includes(name)) answer(name);
      else if (["escape", "q", "n"].includes(name)) dismiss();
      else shown.page?.scroll(name);
    });
  }

  async confirm(label: string, hint: string, page?: Page): Promise<void> {
    await this.choose({ label, hint: `y ${hint}  esc back`, keys: ["y"], page });
  }

  /** With a `draft`, the text is kept under that name until `deliver` succeeds. */
  ask(label: string, { initial = "", page, draft }: AskOptions = {}): Promise<string> {
    const editor = new LineEditor(this.drafts.get(draft ?? "") ?? initial);
    return this.open<string>({ label, page, editor }, (key, answer, dismiss) => {
      if (key.name === "enter") answer(editor.text);
      else if (key.name === "escape") dismiss();
      else if (/^(page)?(up|down)$/.test(key.name)) page?.scroll(key.name);
      else editor.press(key);
      if (draft) this.drafts.set(draft, editor.text);
    });
  }

  /** The draft is removed while it is sent, so that it cannot be sent twice, and is restored on a failure. */
  async deliver<Result>(draft: string, send: () => Promise<Result>): Promise<Result> {
    const text = this.drafts.get(draft) ?? "";
    this.drafts.delete(draft);
    try {
      return await send();
    } catch (error) {
      this.drafts.set(draft, text + (this.drafts.get(draft) ?? ""));
      throw error;
    }
  }

  /** Keys that were meant for what comes next must not act on the list meanwhile. */
  async waitFor<Result>(label: string, work: Promise<Result>): Promise<Result> {
    const dismissed = this.open<never>({ label, hint: "esc back" }, ({ name }, _answer, dismiss) => {
      if (name === "escape") dismiss();
    });
    const waiting = this.current;
    return Promise.race([work, dismissed]).finally(() => this.close(waiting));
  }

  private open<Answer>(
    shown: Omit<Dialog, "press">,
    press: (key: Key, answer: (value: Answer) => void, dismiss: () => void) => void,
  ): Promise<Answer> {
    const dialog: Dialog = { ...shown, press: () => {} };
    this.current = dialog;
    this.clearNotice();
    this.onChange();
    return new Promise<Answer>((resolve, reject) => {
      dialog.press = (key) => press(key, resolve, () => reject(new Dismissed()));
    }).finally(() => this.close(dialog));
  }

  private close(dialog: Dialog | undefined): void {
    if (this.current === dialog) this.current = undefined;
    this.onChange();
  }
}
