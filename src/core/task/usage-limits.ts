// A spent quota: moving to another account, or waiting for the reset.

import { sentence } from "../../contract/sentences/index.ts";
import { refuseBusy } from "./refusals.ts";
import { enter } from "./reports.ts";
import { type Change, endProcess, note } from "./rule.ts";
import { type Instant, isTerminal, type Limit, type Session, type Turn } from "./task.ts";
import { beginTurn, closeTurn } from "./turns.ts";

/** The account to continue with, and when it has quota again. Null means that the time is unknown. */
export interface Failover {
  account: string;
  from: "now" | Instant | null;
}

function useAccount(change: Change, name: string): void {
  const { task } = change;
  if (task.agent.account.name === name) return;
  // A terminal is not woken by a message, so it is left to `resume`.
  if (task.process.kind !== "gone") endProcess(change, isTerminal(task) ? "gone" : "parked");
  note(change, "account", sentence("account_changed", { from: task.agent.account.name, to: name }));
  task.agent.account.name = name;
}

function goOn(change: Change, account: string, turn: Turn, messageId: string): void {
  useAccount(change, account);
  beginTurn(change, [{ id: messageId, kind: "prompt", trigger: turn.trigger, continues: turn }]);
}

function stop(
  change: Change,
  turn: Turn,
  { message }: Limit,
  resettingAccount: string,
  resetsAt: Instant | null,
): void {
  change.task.queueHold = "usage_limit";
  closeTurn(change, { kind: "limited", resetsAt, turn, resettingAccount }, { message });
}

export function reachLimit(change: Change, { message, resetsAt: claimed, isModelOnly }: Limit): void {
  const { phase } = change.task;
  const { account } = change.task.agent;
  if (phase.kind !== "inTurn") return;
  // A reset that is already past would have the task try again without pause.
  const limit = { message, resetsAt: claimed !== null && claimed > change.now ? claimed : null, isModelOnly };
  change.effects.push({ kind: "quotaSpent", limit });
  if (!account.isAuto) return stop(change, phase.turn, limit, account.name, limit.resetsAt);
  enter(change, { ...phase, requests: [], limit });
  change.effects.push({ kind: "seekAccount" });
}

/** Moving to another account makes no report, so whoever waits for the turn gets only its final one. */
export function failOver(change: Change, { account, from }: Failover, messageId: string): void {
  const { phase } = change.task;
  if (phase.kind !== "inTurn" || !phase.limit) return;
  if (phase.cancelledAt !== null) {
    closeTurn(change, { kind: "idle", why: "unknown" }, { cancelled: true, message: phase.limit.message });
  } else if (from === "now") {
    goOn(change, account, phase.turn, messageId);
  } else {
    stop(change, phase.turn, phase.limit, account, from);
  }
}

export function continueAfterReset(change: Change, messageId: string): void {
  const { task } = change;
  if (task.phase.kind !== "limited") return;
  task.queueHold = null;
  goOn(change, task.phase.resettingAccount, task.phase.turn, messageId);
}

export function setAccount(change: Change, name: string, isAuto: boolean): void {
  const { task } = change;
  refuseBusy(task);
  const isMove = task.agent.account.name !== name;
  useAccount(change, name);
  task.agent.account.isAuto = isAuto;
  if (task.phase.kind !== "limited") return;
  if (isMove)
    enter(change, { kind: "idle", why: "unknown" }, { message: sentence("moved_to_account", { account: name }) });
  else if (!isAuto && task.phase.resettingAccount !== name)
    Object.assign(task.phase, { resettingAccount: name, resetsAt: null });
}

/** For an account that is renamed or removed. `session` replaces one that was kept in it. */
export function replaceAccount({ task }: Change, from: string, to: string, session: Session | null): void {
  const { agent, memory, phase } = task;
  if (agent.account.name === from) agent.account.name = to;
  if (memory.session?.account === from) memory.session = session;
  if (phase.kind === "limited" && phase.resettingAccount === from) phase.resettingAccount = to;
}
