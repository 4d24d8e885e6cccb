// How a turn begins and ends.
import { CockpitError } from "../contract/errors.ts";
import { endProcess, launch } from "./process.ts";
import { refuseBusy, refuseUnreachable } from "./refusals.ts";
import { enter } from "./reports.ts";
import { type Change, note, order } from "./rule.ts";
import { DEFAULT_ACCOUNT, isReady, isTerminal, type Message, type Turn, turnOf } from "./task.ts";

export function openTurn(change: Change, turn: Turn): void {
  change.task.turnCount += 1;
  enter(change, { kind: "inTurn", turn, requests: [], cancelledAt: null, limit: null });
}

export function switchAgent(change: Change, agentType: string): void {
  const { task } = change;
  endProcess(change, "parked");
  note(change, `The conversation was handed from ${task.agentType} to ${agentType}.`);
  task.agentType = agentType;
  task.plannedAgentType = null;
  task.options = { ...task.options, model: null, effort: null, serviceTier: null };
  task.account = { name: DEFAULT_ACCOUNT, isAuto: true };
  task.session = null;
  task.grants = [];
  task.goalAvailable = false;
}

/** Gives messages to the agent as one turn, starting its process first if need be. */
export function beginTurn(change: Change, messages: Message[]): void {
  const { task } = change;
  const isPrompt = messages.some(
    ({ kind, trigger, continues }) => kind === "prompt" && trigger !== "notice" && !continues,
  );
  if (task.plannedAgentType && isPrompt) switchAgent(change, task.plannedAgentType);
  if (task.process.kind === "live") {
    openTurn(change, turnOf(messages));
    change.effects.push({ kind: "deliver", run: task.process.run, messages, needsHandover: task.owesHandover });
    // Not every agent can take the conversation along with a goal or a compaction.
    task.owesHandover &&= messages[0]?.kind !== "prompt";
    return;
  }
  if (task.process.kind === "parked") launch(change);
  enter(change, { kind: "starting", opening: messages });
}

/** Starts the next queued turn, if the task can take one. Waiting notices go together. */
export function advanceQueue(change: Change): void {
  const { task } = change;
  const [first] = task.queue;
  if (!first || task.queueHeld || !isReady(task) || isTerminal(task)) return;
  const batch = first.trigger === "notice" ? task.queue.filter(({ trigger }) => trigger === "notice") : [first];
  task.queue = task.queue.filter((message) => !batch.includes(message));
  beginTurn(change, batch);
}

/** For a turn that is never queued: a compaction or a goal. */
export function startTurnNow(change: Change, message: Message): void {
  refuseBusy(change.task);
  refuseUnreachable(change.task);
  beginTurn(change, [message]);
}

export function cancel(change: Change): void {
  const { task } = change;
  const { phase } = task;
  if (phase.kind !== "starting" && phase.kind !== "inTurn") {
    throw new CockpitError("no_turn_in_flight", `Task ${task.id} is not in a turn, so there is nothing to cancel.`);
  }
  task.queueHeld = true;
  if (phase.kind === "starting") {
    enter(change, { kind: "idle", why: "unknown" }, { cancelled: true, message: "Cancelled before the turn began." });
  } else if (phase.cancelledAt === null) {
    enter(change, { ...phase, requests: [], cancelledAt: change.now });
    // At a usage limit the agent has ended its turn already, and would apply the cancel to its next one.
    if (!phase.limit) order(change, { kind: "cancel" });
  }
}

/** For an agent that does not confirm a cancel. The next message starts it again. */
export function forceCancel(change: Change): void {
  endProcess(change, "parked");
  const message = "The agent did not confirm the cancel, so its process was ended.";
  enter(change, { kind: "idle", why: "unknown" }, { cancelled: true, message });
  advanceQueue(change);
}
