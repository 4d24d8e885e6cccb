import { setImmediate as yieldToOthers } from "node:timers/promises";

const SLICE_MS = 10;

/** For a long loop, which awaits the result after each step. It lets other work in once the loop has had its share. */
export function pacer(): () => Promise<void> {
  let resumedAt = performance.now();
  return async () => {
    if (performance.now() - resumedAt < SLICE_MS) return;
    await yieldToOthers();
    resumedAt = performance.now();
  };
}
