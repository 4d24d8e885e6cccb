// Starting and ending a task's process.
import { pendingSetUpOf } from "../workspace/workspace.ts";
import type { Change } from "./rule.ts";
import { type RunId, runOf, type Task } from "./task.ts";

export function nextRun(task: Task): RunId {
  task.runs.count += 1;
  return `${task.id}-${task.runs.count}`;
}

/** Starts the agent, or first the worktree's set-up if that is still to do. */
export function launch({ task, now, effects }: Change): void {
  const run = nextRun(task);
  const setup = pendingSetUpOf(task.workspace);
  task.process = setup ? { kind: "settingUp", run } : { kind: "launching", run, since: now };
  task.runs.exitCode = null;
  if (!setup && !task.runs.hasStarted) effects.push({ kind: "checkpoint", moment: { stage: "start" } });
  effects.push(setup ? { kind: "setUp", run, command: setup } : { kind: "launch", run });
}

export function endProcess({ task, effects }: Change, afterwards: "parked" | "gone"): void {
  const run = runOf(task);
  if (run) effects.push({ kind: "endRun", run, sparesLeftovers: false }, { kind: "stopItems" });
  task.process = { kind: afterwards };
  task.agent.modeConfirmed = true;
  delete task.agent.showsDialog;
}

/** Lets go of a command that exited. What it left in the background runs until the task is closed. */
export function releaseProcess({ task, effects }: Change, run: RunId): void {
  effects.push({ kind: "endRun", run, sparesLeftovers: true });
  task.runs.lingering.push(run);
  task.process = { kind: "gone" };
}

export function endEverything(change: Change): void {
  endProcess(change, "gone");
  for (const run of change.task.runs.lingering.splice(0)) {
    change.effects.push({ kind: "endRun", run, sparesLeftovers: false });
  }
}
