// Lines of which only some fit the screen.

/** A position in lines that may grow, or be wrapped anew. */
export class Scroller {
  private height = 1;
  /** Until the lines have been shown once, they count as endless. */
  private lastTop = Number.MAX_SAFE_INTEGER;

  /** `top` is the first line shown. Infinity follows the end. */
  constructor(private top: number) {}

  get isAtEnd(): boolean {
    return this.top >= this.lastTop;
  }

  scroll(keyName: string): void {
    const page = Math.max(1, this.height - 1);
    const moves: [string[], number][] = [
      [["down", "j"], 1],
      [["up", "k"], -1],
      [["pagedown", " "], page],
      [["pageup", "b"], -page],
      [["end", "G"], this.lastTop],
      [["home", "g"], -this.lastTop],
    ];
    const [, distance] = moves.find(([names]) => names.includes(keyName)) ?? [];
    if (distance === undefined) return;
    const top = Math.max(0, Math.min(this.top, this.lastTop) + distance);
    this.top = top < this.lastTop ? top : Number.POSITIVE_INFINITY;
  }

  /** The lines that fit, and where they are among all, if those do not. */
  window(lines: string[], height: number): { lines: string[]; position: string } {
    this.height = height;
    this.lastTop = Math.max(0, lines.length - height);
    const top = Math.min(this.top, this.lastTop);
    const position = this.lastTop > 0 ? `lines ${top + 1}-${top + height} of ${lines.length}` : "";
    return { lines: lines.slice(top, top + height), position };
  }
}

/** A text that fills the screen, such as a diff. */
export class Page extends Scroller {
  private wrapped: { width: number; lines: string[] } | undefined;

  constructor(
    readonly title: string,
    private readonly linesFor: (width: number) => string[],
  ) {
    super(0);
  }

  lines(width: number): string[] {
    if (this.wrapped?.width !== width) this.wrapped = { width, lines: this.linesFor(width) };
    return this.wrapped.lines;
  }
}
