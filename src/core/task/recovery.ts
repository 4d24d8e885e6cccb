// Going on with work that lost its process, as after a reboot.
import { resume, start } from "./lifecycle.ts";
import type { Change } from "./rule.ts";
import { isHeld, isShell, isTerminal, type Message, type Task, type Turn } from "./task.ts";
import { advanceQueue, beginTurn } from "./turns.ts";

/** `wait` is for something that would have woken the task: a quota's reset, an Ask's answer or a child. */
export type CutOff = "turn" | "start" | "queue" | "wait" | "command";

/** Null for a task that lost nothing, or that only a person's decision can move. */
export function whatWasCutOff(task: Task, hasWorkingChild: () => boolean): CutOff | null {
  const { phase } = task;
  if (task.process.kind !== "gone" || task.budget.reached || isHeld(task)) return null;
  if (phase.kind === "failed") {
    if (!phase.cutOff) return null;
    if (isShell(task)) return task.instruction.runsCommand ? "command" : null;
    return phase.duringStart ? "start" : "turn";
  }
  if (isShell(task)) return null;
  if (phase.kind === "limited") return "wait";
  if (phase.kind !== "idle" && phase.kind !== "verifying") return null;
  if (task.queue.length > 0 && !task.queueHold) return "queue";
  return task.hasPendingAsk || (!isTerminal(task) && hasWorkingChild()) ? "wait" : null;
}

export const cutOffTurnOf = ({ phase }: Task): Turn | null => (phase.kind === "failed" && phase.cutOff?.turn) || null;

/** `messageId` names the message that tells the agent to go on, if a turn was cut off. */
export function recover(change: Change, messageId: string): void {
  const { task } = change;
  const { phase } = task;
  const hasFailed = phase.kind === "failed";
  if (hasFailed && phase.duringStart) return start(change);
  const turn = cutOffTurnOf(task);
  // A message does not wake a terminal, and only a start takes a task with nothing to do out of its failure.
  if (isTerminal(task) || (hasFailed && !turn && task.queue.length === 0)) resume(change, false);
  else task.process = { kind: "parked" };
  if (hasFailed) task.queueHold = null;
  if (!turn) return advanceQueue(change);
  const message: Message = { id: messageId, kind: "prompt", trigger: turn.trigger, continues: turn };
  beginTurn(change, [message]);
}
