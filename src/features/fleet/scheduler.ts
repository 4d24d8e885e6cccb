// What happens next in a run: a pure function of its stored state.

import type { NodeStatus } from "../../contract/operations/fleet-views.ts";
import { sentence } from "../../contract/sentences/index.ts";
import { untilKeyOf } from "./file/graph.ts";
import { reopened, type Step } from "./steps.ts";

export interface Progress {
  steps: Step[];
  /** The last launch number that was given out. */
  launches: number;
}

type Steps = Map<string, Step>;

const OPEN: NodeStatus[] = ["pending", "running", "interrupted"];

export const isSettled = ({ status }: Step): boolean => !OPEN.includes(status);

/** Human gates, and steps that only group others, do not count towards the limit of parallel nodes. */
export const takesSlot = ({ kind }: Step): boolean => kind === "agent" || kind === "command";

const blocksDependants = ({ status, kind, passed }: Step): boolean =>
  status === "completed" ? kind === "human" && !passed : status !== "excluded";

const partsOf = (steps: Steps, { key }: Step): Step[] => [...steps.values()].filter(({ parent }) => parent === key);

/** Null while the step must still wait for others. */
function nextStatusOf(steps: Steps, step: Step): "skipped" | "excluded" | "ready" | null {
  const parent = step.parent ? steps.get(step.parent) : undefined;
  if (parent && parent.status !== "running") {
    if (!isSettled(parent)) return null;
    return parent.status === "excluded" ? "excluded" : "skipped";
  }
  const needs = step.needs.flatMap((key) => steps.get(key) ?? []);
  if (!needs.every(isSettled)) return null;
  if (needs.some(blocksDependants)) return "skipped";
  if (step.rescues && !step.rescues.some((loop) => steps.get(loop)?.passed === false)) return "excluded";
  return step.when && !steps.get(step.when)?.passed ? "skipped" : "ready";
}

function beginIteration(steps: Steps, loop: Step, iteration: number): Step {
  for (const part of partsOf(steps, loop)) {
    for (const item of partsOf(steps, part)) steps.delete(item.key);
    steps.set(part.key, { ...reopened(part), iteration });
  }
  return { ...loop, iteration };
}

/** A gate that does not pass ends only the iteration. An agent's failure ends the loop. */
function afterParts(steps: Steps, step: Step): Step {
  const parts = partsOf(steps, step);
  if (!parts.every(isSettled)) return step;
  const broken = parts.find(({ status, kind }) => status === "failed" && kind !== "command");
  if (broken)
    return { ...step, status: "failed", error: sentence("node_failed", { node: broken.key, cause: broken.error }) };
  if (!step.bound) return { ...step, status: "completed" };
  if (steps.get(untilKeyOf(step.key))?.passed) return { ...step, status: "completed", passed: true };
  const { iteration = 1, bound } = step;
  if (iteration < bound.iterations) return beginIteration(steps, step, iteration + 1);
  if (bound.isRescued) return { ...step, status: "completed", passed: false };
  return { ...step, status: "failed", passed: false, error: sentence("loop_exhausted", { count: iteration }) };
}

/** Makes every move that is due. A step that did not move is returned as the same object. */
export function advance(
  progress: Progress,
  maxParallel: number,
  lendsSlot = (_step: Step): boolean => false,
): Progress {
  const steps: Steps = new Map(progress.steps.map((step) => [step.key, step]));
  let { launches } = progress;
  const holders = progress.steps.filter((step) => step.status === "running" && takesSlot(step) && !lendsSlot(step));
  let freeSlots = maxParallel - holders.length;

  function move(step: Step): Step {
    if (step.status === "running") return step.kind === "loop" || step.isExpanded ? afterParts(steps, step) : step;
    const fate = step.status === "pending" ? nextStatusOf(steps, step) : null;
    if (fate !== "ready") return fate ? { ...step, status: fate } : step;
    if (takesSlot(step) && freeSlots <= 0) return step;
    if (takesSlot(step)) freeSlots -= 1;
    launches += 1;
    const begun: Step = { ...step, status: "running", launch: launches };
    return step.kind === "loop" ? beginIteration(steps, begun, 1) : begun;
  }

  for (let hasMoved = true; hasMoved; ) {
    hasMoved = false;
    for (const step of steps.values()) {
      const moved = move(step);
      steps.set(step.key, moved);
      hasMoved ||= moved !== step;
    }
  }
  return { steps: [...steps.values()], launches };
}

/** How the run ended, or null while it has steps left to do. */
export function outcomeOf(steps: Step[]): "completed" | "failed" | null {
  if (!steps.every(isSettled)) return null;
  return steps.some(({ status, parent }) => status === "failed" && !parent) ? "failed" : "completed";
}

export const canRetry = (step: Step): boolean =>
  step.status === "completed" ? blocksDependants(step) : ["failed", "interrupted", "stopped"].includes(step.status);

export const isPast = (steps: Step[], { parent }: Step): boolean =>
  steps.some(({ key, status }) => key === parent && status === "completed");

export const mayRetry = (steps: Step[], step: Step): boolean => canRetry(step) && !isPast(steps, step);

/** Reopens a step and all that was skipped or stopped. The scheduler skips again whatever is still blocked. */
export function retried(all: Step[], target: Step): Step[] {
  const steps: Steps = new Map(all.map((step) => [step.key, step]));
  const above = new Set<string>();
  for (let key = target.parent; key; key = steps.get(key)?.parent ?? null) above.add(key);
  const isInEndedLoop = ({ parent }: Step): boolean => steps.get(parent ?? "")?.status === "completed";
  return all.map((step) => {
    if (above.has(step.key)) return { ...reopened(step), status: "running", isExpanded: step.isExpanded };
    const isOwnItem = step.parent === target.key && canRetry(step);
    const wasHeldUp = (step.status === "skipped" || step.status === "stopped") && !isInEndedLoop(step);
    return step === target || isOwnItem || wasHeldUp ? reopened(step) : step;
  });
}
