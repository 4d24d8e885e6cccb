// What the end of a process, wanted or not, does to its task.

import { endEverything, endProcess, launch, releaseProcess } from "./process.ts";
import { type Ending, enter } from "./reports.ts";
import type { Change } from "./rule.ts";
import { isBusy, isShell, isTerminal, type RunId } from "./task.ts";
import { forceCancel } from "./turns.ts";

/** The process is lost, and with it any turn. */
export function fail(change: Change, cause: string, ending: Ending = {}): void {
  const { task } = change;
  const { phase } = task;
  const duringStart = !task.hasStarted;
  endProcess(change, "gone");
  task.queueHeld = true;
  const next = duringStart ? "retry-start" : "resume";
  const message = `${cause}\nTo go on, run \`cockpit task ${next} ${task.id}\`.`;
  enter(change, { kind: "failed", message, duringStart }, ending);
  if (phase.kind === "starting") {
    // The opening messages never reached the agent, so they go back into the queue.
    task.queue.unshift(...phase.opening);
  }
  // The first instruction is sent again by retry-start.
  if (duringStart) task.queue = task.queue.filter(({ id }) => id !== task.instructionId);
}

/** For a process that a reboot or a command ended. That is a failure only if it cut a turn or the start short. */
export function lose(change: Change, cause: string): void {
  const { task } = change;
  if (isBusy(task) || !task.hasStarted) fail(change, cause);
  else endProcess(change, "gone");
}

export function stopWithDaemon(change: Change): void {
  if (change.task.process.kind !== "gone") lose(change, "The process was stopped by `cockpit daemon stop --agents`.");
  endEverything(change);
}

export interface Exit {
  /** Null when the process did not exit by itself. */
  code: number | null;
  cause: string;
  /** The end of a terminal's text. */
  output: string;
}

function terminalExited(change: Change, run: RunId, { code, cause, output }: Exit): void {
  const { task } = change;
  releaseProcess(change, run);
  task.exitCode = code;
  if (code === 0) enter(change, { kind: "completed" }, { message: output });
  else fail(change, cause, output === "" ? {} : { message: output });
}

export function exited(change: Change, exit: Exit): void {
  const { task } = change;
  const { phase, process, workplace } = task;
  if (process.kind === "settingUp" && workplace.kind === "worktree" && exit.code === 0) {
    workplace.pendingSetup = null;
    releaseProcess(change, process.run);
    launch(change);
  } else if (process.kind === "live" && isShell(task)) {
    terminalExited(change, process.run, exit);
  } else if (isTerminal(task)) {
    // An agent in terminal UI that exits with 0 has not failed, but its task stays open.
    const cause = `${exit.cause}\n${exit.output}`.trim();
    if (exit.code === 0) lose(change, cause);
    else fail(change, cause);
  } else if (phase.kind === "inTurn" && phase.cancelledAt !== null) {
    forceCancel(change);
  } else {
    fail(change, exit.cause);
  }
}
