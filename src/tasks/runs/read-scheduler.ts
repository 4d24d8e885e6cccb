// Journals are read one batch at a time, so a command waits behind one commit, however many agents stream.
import { setTimeout as delay, setImmediate as yieldToOthers } from "node:timers/promises";

/** The longest pause after a batch, however long that batch took. */
const LONGEST_REST_MS = 10;

let lastInLine: Promise<unknown> = Promise.resolve();
let waiting = 0;

/**
 * Runs reads one at a time. While others are waiting, each read is followed by a pause as long as itself. Output gathers
 * during the pause, so many agents lead to larger batches and not to more commits.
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
