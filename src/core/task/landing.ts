// What a landing or an update does to its task. The git steps are the caller's business.

import { hasFailed } from "../../contract/outcomes.ts";
import { type Said, saidIn, sentence } from "../../contract/sentences/index.ts";
import type { Landing } from "../../contract/views.ts";
import { type Change, note } from "./rule.ts";
import { isBusy, isHeld, isTerminal, type Task } from "./task.ts";
import { advanceQueue, beginTurn } from "./turns.ts";

export function requestLanding({ task }: Change, target: string): void {
  task.landing = { status: "running", target };
}

export function markLandingRead({ task: { landing } }: Change): void {
  if (landing && hasFailed(landing)) landing.isRead = true;
}

/** Returns what keeps the landing from beginning, if anything does. */
export function holdForLanding({ task }: Change): Said | undefined {
  if (isBusy(task)) return sentence("landing_in_turn", { taskId: task.id });
  if (task.phase.kind === "limited") return sentence("landing_awaits_quota", { taskId: task.id });
  if (task.landing) task.landing.holdsTask = true;
  return undefined;
}

export const canResolveConflicts = (task: Task): boolean =>
  !isTerminal(task) && !isBusy(task) && !task.budget.reached && task.process.kind !== "gone";

export function askToResolve(change: Change, messageId: string): void {
  beginTurn(change, [{ id: messageId, kind: "prompt", trigger: "user", isForLanding: true }]);
}

export function endLanding(change: Change, outcome: Landing): void {
  const { task } = change;
  const cameTooEarly = isBusy(task) && !isHeld(task);
  task.landing = { ...outcome, turn: cameTooEarly ? undefined : task.turnCount };
  // An agent that failed to start has left the request in the queue, and its merge is over.
  task.queue = task.queue.filter(({ isForLanding }) => !isForLanding);
  if (outcome.message) note(change, "landing", saidIn(outcome, "message"));
  advanceQueue(change);
}
