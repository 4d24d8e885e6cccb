// What a command and its bridge say to each other through ssh: one line of JSON a frame.
import type { Readable } from "node:stream";
import type { Reply } from "../../contract/wire.ts";

/** Raised when a bridge of the version before could no longer serve this command. */
export const BRIDGE_PROTOCOL = 1;

/** The bridge's first frame. A login script may print before it. */
export interface Greeting {
  cockpitBridge: number;
  version: string;
  userHome: string;
}

export interface Upload {
  kind: "upload";
  id: number;
  /** Its place in the call's `media`. */
  index: number;
  /** Its path on the machine that it came from. */
  source: string;
  base64: string;
}

export interface RemoteCall {
  kind: "call";
  id: number;
  route: string;
  body: object;
  key?: string;
  /** The command has had an answer before, so it must not start a daemon that was stopped since. */
  hasContact?: boolean;
}

/** A call's uploads come before it, under its id. */
export type CommandFrame = Upload | RemoteCall | { kind: "cancel"; id: number };

export interface Answer {
  id: number;
  /** "cut" when the daemon there died before it replied. */
  outcome: Reply | "cut";
}

export const encode = (frame: Greeting | CommandFrame | Answer): string => `${JSON.stringify(frame)}\n`;

const LINE_FEED = 10;

function decode(line: Buffer): object | null {
  try {
    const frame: unknown = JSON.parse(line.toString());
    return typeof frame === "object" ? frame : null;
  } catch {
    return null;
  }
}

/** Splits before decoding, as a chunk may end inside a character. Lines that are no frames are passed over. */
export async function* framesOf<Frame>(stream: Readable): AsyncGenerator<Frame> {
  let pieces: Buffer[] = [];
  for await (let chunk of stream as AsyncIterable<Buffer>) {
    for (let end = chunk.indexOf(LINE_FEED); end !== -1; end = chunk.indexOf(LINE_FEED)) {
      const frame = decode(Buffer.concat([...pieces, chunk.subarray(0, end)]));
      pieces = [];
      chunk = chunk.subarray(end + 1);
      if (frame) yield frame as Frame;
    }
    pieces.push(chunk);
  }
}
