import type { SerializeAddon } from "@xterm/addon-serialize";
import type { Terminal } from "@xterm/headless";
import type { TerminalSize } from "../../keeper/wire.ts";

export const SCROLLBACK_LINES = 5000;
export const FIRST_SIZE: TerminalSize = { columns: 120, rows: 30 };

// biome-ignore lint/suspicious/noControlCharactersInRegex: escape sequences start with one
const ANSWERED_QUERIES = /\x1b\[(\??\d*n|>?\d*c|\??\d+\$p)/g;

/** A screen has answered these queries already. If a viewer's terminal answered too, that would arrive as typed text. */
export const withoutAnsweredQueries = (output: Buffer): Buffer =>
  Buffer.from(output.toString("latin1").replace(ANSWERED_QUERIES, ""), "latin1");

/** A terminal's screen and scrollback, without a display. */
export class Screen {
  private constructor(
    private readonly terminal: Terminal,
    private readonly serializer: SerializeAddon,
  ) {}

  /** `onReply` gets the answers to a program's queries, such as where the cursor is. */
  static async open(size: TerminalSize, onReply: (text: string) => void): Promise<Screen> {
    const [{ Terminal }, { SerializeAddon }] = await Promise.all([
      import("@xterm/headless"),
      import("@xterm/addon-serialize"),
    ]);
    const terminal = new Terminal({
      cols: size.columns,
      rows: size.rows,
      scrollback: SCROLLBACK_LINES,
      allowProposedApi: true,
      logLevel: "off",
    });
    const serializer = new SerializeAddon();
    terminal.loadAddon(serializer);
    terminal.onData(onReply);
    return new Screen(terminal, serializer);
  }

  get size(): TerminalSize {
    return { columns: this.terminal.cols, rows: this.terminal.rows };
  }

  write(data: Uint8Array | string): Promise<void> {
    return new Promise((resolve) => this.terminal.write(data, resolve));
  }

  resize({ columns, rows }: TerminalSize): void {
    this.terminal.resize(columns, rows);
  }

  drawing(): string {
    return this.serializer.serialize();
  }

  /** Several lines are pasted whole where the program has asked for that. An agent takes even one line best as a paste. */
  keysFor(text: string, prefersPaste: boolean): string {
    const lines = text.replace(/\r?\n$/, "").split(/\r?\n/);
    const typed = lines.join("\r");
    const isPaste = typed !== "" && (lines.length > 1 || prefersPaste);
    if (!isPaste || !this.terminal.modes.bracketedPasteMode) return `${typed}\r`;
    return `\x1b[200~${typed.replaceAll("\x1b", "")}\x1b[201~\r`;
  }

  get isLineFinished(): boolean {
    const { active } = this.terminal.buffer;
    return (
      active
        .getLine(active.baseY + active.cursorY)
        ?.translateToString()
        .trim() === ""
    );
  }

  visibleText(): string {
    return this.text(this.terminal.buffer.active.baseY).trim();
  }

  /** Lines that the width wrapped are joined again. */
  text(firstRow = 0): string {
    const buffer = this.terminal.buffer.active;
    let text = "";
    for (let row = firstRow; row < buffer.length; row++) {
      const line = buffer.getLine(row)?.translateToString(true) ?? "";
      text += buffer.getLine(row + 1)?.isWrapped ? line : `${line.trimEnd()}\n`;
    }
    return text.trimEnd();
  }
}
