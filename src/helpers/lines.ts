const LINE_FEED = 0x0a;

/**
 * Splits on the LF byte before decoding: `readline` also splits on U+2028, and a chunk may end inside a character.
 */
export class LineSplitter {
  private parts: Buffer[] = [];
  /** The bytes of the line that has not ended yet. */
  pendingBytes = 0;

  push(chunk: Buffer): string[] {
    const lines: string[] = [];
    let start = 0;
    for (let end = chunk.indexOf(LINE_FEED); end !== -1; end = chunk.indexOf(LINE_FEED, start)) {
      lines.push(Buffer.concat([...this.parts, chunk.subarray(start, end)]).toString());
      this.parts = [];
      this.pendingBytes = 0;
      start = end + 1;
    }
    if (start < chunk.length) this.parts.push(chunk.subarray(start));
    this.pendingBytes += chunk.length - start;
    return lines;
  }
}

/** Null for anything but a JSON object, such as a banner. */
export function parseObject(line: string): object | null {
  try {
    const value: unknown = JSON.parse(line);
    return typeof value === "object" && !Array.isArray(value) ? value : null;
  } catch {
    return null;
  }
}
