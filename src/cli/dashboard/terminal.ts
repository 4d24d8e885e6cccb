// The terminal while the dashboard has it: its modes, its keys, and painting what has changed.
import { createInterface, emitKeypressEvents, type Key as Keypress } from "node:readline";
import { PassThrough } from "node:stream";
import { setImmediate as nextTurn } from "node:timers/promises";

/** The alternate screen, no wrapping at the margin, and marks around pasted text. */
const ENTER = "\x1b[?1049h\x1b[?7l\x1b[?2004h";
const LEAVE = "\x1b[0m\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[?1049l";
/** How long an Escape waits for the rest of a sequence. */
const ESCAPE_MS = 100;
const EXIT_STATUSES = { SIGHUP: 129, SIGINT: 130, SIGQUIT: 131, SIGTERM: 143 };

export interface Key {
  /** A typed character, "paste", or a name such as "up" or "ctrl-c". */
  name: string;
  /** What it adds to a text. */
  text: string;
  keypress: Keypress;
}

export interface Size {
  columns: number;
  rows: number;
}

export interface Cursor {
  column: number;
  row: number;
}

function keyOf(keypress: Keypress): Key {
  const { sequence = "", name = "", ctrl, meta } = keypress;
  if (/^\P{Cc}+$/u.test(sequence)) return { name: sequence, text: sequence, keypress };
  if (name === "escape") return { name, text: "", keypress };
  return {
    name: `${ctrl ? "ctrl-" : ""}${meta ? "alt-" : ""}${name === "return" ? "enter" : name}`,
    text: "",
    keypress,
  };
}

export class Terminal {
  private isHeld = false;
  private painted: string[] = [];
  private paintedCursor = "";
  private pasted: string | undefined;
  private handled = Promise.resolve();

  constructor(
    private readonly onKey: (key: Key) => void,
    private readonly onBlank: () => void,
  ) {
    emitKeypressEvents(process.stdin, createInterface({ input: new PassThrough(), escapeCodeTimeout: ESCAPE_MS }));
    process.stdin.on("keypress", (_text, keypress: Keypress) => this.receive(keypress));
    // The terminal itself has gone.
    for (const event of ["end", "error"]) process.stdin.on(event, () => process.exit(EXIT_STATUSES.SIGHUP));
    process.stdout.on("resize", () => this.isHeld && this.blank());
    process.on("exit", () => this.release());
    for (const [signal, status] of Object.entries(EXIT_STATUSES)) process.on(signal, () => process.exit(status));
  }

  get size(): Size {
    return { columns: process.stdout.columns || 80, rows: process.stdout.rows || 24 };
  }

  hold(): void {
    this.isHeld = true;
    process.stdin.setRawMode(true).resume();
    process.stdout.write(ENTER);
    this.blank();
  }

  release(): void {
    if (!this.isHeld) return;
    this.isHeld = false;
    process.stdout.write(LEAVE);
    process.stdin.setRawMode(false).pause();
  }

  /** As Ctrl-Z does for any program. The signal returns when the shell continues the job. */
  suspend(): void {
    this.release();
    process.kill(0, "SIGTSTP");
    this.hold();
  }

  /** False if nobody sees it, as another program has the terminal. */
  paint(lines: string[], cursor?: Cursor): boolean {
    if (!this.isHeld) return false;
    const changes = lines.map((line, row) => (line === this.painted[row] ? "" : `\x1b[${row + 1}H\x1b[2K${line}`));
    // An input method shows the text that it is composing at the real cursor.
    const placed = cursor ? `\x1b[${cursor.row + 1};${cursor.column + 1}H\x1b[?25h` : "";
    if (changes.some(Boolean) || placed !== this.paintedCursor) {
      process.stdout.write(`\x1b[?2026h\x1b[?25l${changes.join("")}${placed}\x1b[?2026l`);
    }
    this.painted = lines;
    this.paintedCursor = placed;
    return true;
  }

  private blank(): void {
    this.painted = [];
    this.onBlank();
  }

  /** A paste is one key, so that its letters are never commands and its line ends send nothing. */
  private receive(keypress: Keypress): void {
    if (keypress.name === "paste-start") this.pasted = "";
    else if (this.pasted === undefined) this.deliver(keyOf(keypress));
    else if (keypress.name !== "paste-end") this.pasted += keypress.sequence;
    else {
      this.deliver({ name: "paste", text: this.pasted, keypress });
      this.pasted = undefined;
    }
  }

  /** Keys that arrive together are spaced out, so that each finds the prompt that the one before it opened. */
  private deliver(key: Key): void {
    this.handled = this.handled.then(() => nextTurn(this.onKey(key)));
  }
}
