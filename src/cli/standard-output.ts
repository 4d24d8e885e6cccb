// Writes straight to the file descriptor, because setting up `process.stdout` takes 5% of a short command's time.
import { fstatSync, writeSync } from "node:fs";
import { systemCodeOf } from "../helpers/errors.ts";

const STANDARD_OUTPUT = 1;
const FULL_PIPE_PAUSE_MS = 2;

export const isAtTerminal = (): boolean =>
  fstatSync(STANDARD_OUTPUT).isCharacterDevice() && process.stdout.isTTY === true;

/** Returns once all of it is written, so that exiting cannot cut it off. */
export function writeOut(text: string): void {
  for (let rest = Buffer.from(text); rest.length > 0; ) {
    try {
      rest = rest.subarray(writeSync(STANDARD_OUTPUT, rest));
    } catch (error) {
      // A reader such as `head` may leave early.
      if (systemCodeOf(error) === "EPIPE") process.exit();
      if (systemCodeOf(error) !== "EAGAIN") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, FULL_PIPE_PAUSE_MS);
    }
  }
}
