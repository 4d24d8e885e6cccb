// Journals are read one batch at a time, so a command waits behind one commit, however many agents stream.
import { setTimeout as delay, setImmediate as yieldToOthers } from "node:timers/promises";

/** The rest after a slow batch, such as one that waited for the disk, is cut to this. */
const LONGEST_REST_MS = 10;

let lastInLine: Promise<unknown> = Promise.resolve();
let waiting = 0;

/**
 * Does the work in its turn. While others wait, each turn is followed by a rest as long as itself: their output gathers
 * meanwhile, so a crowd costs larger batches and not more commits.
 */
export function scheduleRead<Result>(work: () => Result): Promise<Result> {
  let startedAt = 0;
  waiting += 1;
  const result = lastInLine.then(async () => {
    await yieldToOthers();
    waiting -= 1;
    startedAt = performance.now();
    return work();
  });
  const rest = (): unknown => waiting > 0 && delay(Math.min(performance.now() - startedAt, LONGEST_REST_MS));
  lastInLine = result.then(rest, rest);
  return result;
}
