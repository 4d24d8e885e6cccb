// A terminal has no turns of its own: it runs, or it waits for input.
import type { Change } from "./change.ts";
import { goLive } from "./observe.ts";
import { joinTurn } from "./queue.ts";
import { enter } from "./reports.ts";
import type { Message } from "./task.ts";
import { beginTurn, openTurn } from "./turns.ts";

function typeWhatWaits(change: Change, opening: Message[]): void {
  if (opening.length > 0) beginTurn(change, opening);
  else openTurn(change, { trigger: "user", messageIds: [] });
  for (const message of change.task.queue.splice(0)) joinTurn(change, message);
}

export function terminalStarted(change: Change): void {
  const { phase, instructionId } = change.task;
  if (!goLive(change, true) || phase.kind !== "starting") return;
  // An instruction waits for the first prompt, as a shell may discard what is typed before it.
  if (!phase.opening.some(({ id }) => id === instructionId)) typeWhatWaits(change, phase.opening);
}

export function terminalWaits(change: Change, output: string): void {
  const { phase, process } = change.task;
  if (process.kind !== "live") return;
  if (phase.kind === "starting") typeWhatWaits(change, phase.opening);
  else if (phase.kind === "inTurn") enter(change, { kind: "idle", why: "terminalPrompt" }, { message: output });
}

export function terminalWorks(change: Change): void {
  if (change.task.phase.kind === "idle") openTurn(change, { trigger: "user", messageIds: [] });
}
