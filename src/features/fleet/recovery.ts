// Interrupting a run, and taking it up again at the nodes that were cut off.

import { joinSentences, type Said, sentence, withFacts } from "../../contract/sentences/index.ts";
import { cutOffOf } from "../../core/outcome.ts";
import type { Environment } from "../../helpers/environment.ts";
import type { FleetRuns } from "./runs.ts";
import { retried, takesSlot } from "./scheduler.ts";
import type { Step } from "./steps.ts";
import type { FleetStore } from "./store.ts";

/** Pauses each open run and gives up its agents and commands, which `fleet resume` starts again. Returns their ids. */
export function interruptOpenRuns(store: FleetStore, cause: Said): string[] {
  const open = store.open();
  for (const run of open) {
    for (const step of store.steps(run.id).filter((one) => one.status === "running" && takesSlot(one))) {
      store.saveStep(run.id, { ...step, status: "interrupted", error: cause, endedAt: new Date().toISOString() });
      store.addEvent(run.id, { node: step.key, event: "interrupted", ...withFacts("message", cause) }, false);
    }
    const message = joinSentences(cause, sentence("go_on_with_run", { runId: run.id }));
    store.update(run.id, { status: "paused" });
    store.addEvent(run.id, { node: null, event: "paused", ...withFacts("message", message) }, true);
  }
  return open.map(({ id }) => id);
}

const CATCH_UP_SECONDS = 30;

/** A node whose task was cancelled or removed by hand is interrupted too, but was not cut off. */
export function cutOffSteps({ services, store }: FleetRuns, runId: string): Step[] {
  if (!["running", "paused", "failed"].includes(store.find(runId).status)) return [];
  return store.steps(runId).filter((step) => {
    if (!takesSlot(step) || (step.status !== "failed" && step.status !== "interrupted")) return false;
    if (!step.taskId) return step.status === "interrupted";
    const task = services.records.tasks.get(step.taskId);
    return task !== undefined && cutOffOf(task) !== null;
  });
}

/** Just after a restart, a lost task has failed while its node still shows as running. This waits for the nodes. */
export async function untilNodesCatchUp({ services, store, notifier }: FleetRuns, signal: AbortSignal): Promise<void> {
  const isUnseen = ({ status, taskId, origin }: Step): boolean =>
    status === "running" &&
    Boolean(taskId && origin && store.endingAfter(taskId, origin.reportSeq)) &&
    services.records.tasks.get(taskId ?? "")?.phase.kind === "failed";
  for (const { id } of store.open()) {
    await notifier.until([id], () => !store.steps(id).some(isUnseen), { signal, seconds: CATCH_UP_SECONDS });
  }
}

/**
 * An agent node keeps its task, and waits for its next result. `environment` is for a run that has dropped its own.
 * False if the node is not cut off any more, as when its run was stopped.
 */
export function reopenCutOff(runs: FleetRuns, runId: string, key: string, environment: Environment): boolean {
  const { store, services } = runs;
  const steps = store.steps(runId);
  const step = steps.find((one) => one.key === key);
  if (!step || !cutOffSteps(runs, runId).some((one) => one.key === key)) return false;
  runs.change(runId, () => {
    const task = services.records.tasks.get(step.taskId ?? "");
    const origin = task && step.origin && { ...step.origin, followsUp: false, reportSeq: task.reports.latestSeq };
    if (task && step.origin) {
      const submitted = store.outputSince(task.id, step.origin.reportSeq);
      if (submitted !== undefined) store.saveOutput(task.id, task.reports.latestSeq, submitted);
    }
    const after = retried(steps, step).map((one) => (one.key === key && origin ? { ...one, origin } : one));
    runs.replaceSteps(runId, steps, after);
    if (Object.keys(store.read(runId, "environment")).length === 0) store.write(runId, "environment", environment);
    const { status } = store.find(runId);
    const wasPausedByPerson = status === "paused" && step.status === "failed";
    const next = wasPausedByPerson || after.some((one) => one.status === "interrupted") ? "paused" : "running";
    if (next !== status) runs.enter(runId, next, sentence("node_recovered", { node: key }));
  });
  return true;
}
