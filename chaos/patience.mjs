// How long anything may take before it counts as stuck. A crowded machine must not pass for a broken Cockpit.
import { setTimeout as delay } from "node:timers/promises";

export const PATIENCE_SECONDS = 600;
const LOOK_EVERY_MS = 100;

export function withPatience(promise, complaint) {
  let timer;
  const limit = new Promise((_resolve, reject) => {
    timer = setTimeout(() => reject(new Error(complaint)), PATIENCE_SECONDS * 1000);
  });
  return Promise.race([promise, limit]).finally(() => clearTimeout(timer));
}

/** For what no command waits for. Returns the first answer of `look` that is something. */
export async function until(look, complaint) {
  for (const giveUpAt = Date.now() + PATIENCE_SECONDS * 1000; Date.now() < giveUpAt; await delay(LOOK_EVERY_MS)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(complaint);
}
