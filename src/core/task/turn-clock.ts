// How long the agent has worked in its turn. The clock stands while the turn waits for a person.
import type { Change } from "./rule.ts";
import type { Instant, Phase } from "./task.ts";

export function workedMsOf(phase: Phase, now: Instant): number {
  if (phase.kind !== "inTurn" || !phase.clock) return 0;
  const { workedMs, runsSince } = phase.clock;
  return workedMs + Math.max(0, now - (runsSince ?? now));
}

/** Carries the clock into the next phase, and returns what it shows. */
export function passClock({ task, now }: Change, next: Phase): number {
  // A loss may be noticed only hours later, when the machine is up again.
  const workedMs = workedMsOf(task.phase, next.kind === "failed" ? task.lastActivityAt : now);
  if (next.kind === "inTurn") next.clock = { workedMs, runsSince: next.requests.length > 0 ? null : now };
  return workedMs;
}
