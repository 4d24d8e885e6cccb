import { CockpitError } from "../../../contract/errors.ts";
import type { Call, Handlers } from "../../../contract/handler.ts";
import type { RunStatus } from "../../../contract/operations/fleet-views.ts";
import type { Output } from "../../../contract/operations/index.ts";
import { sentence } from "../../../contract/sentences/index.ts";
import { startingEnvironment } from "../../../tasks/index.ts";
import type { FleetRuns } from "../runs.ts";
import { isPast, mayRetry, retried } from "../scheduler.ts";
import { reopened } from "../steps.ts";
import { answerFor } from "../view.ts";
import { submitOutput } from "./output.ts";
import { findStep } from "./read.ts";

const wrongState = (message: string): CockpitError => new CockpitError("invalid_fleet_state", message);

export function requireStatus({ store }: FleetRuns, runId: string, ...allowed: RunStatus[]): void {
  const { status } = store.find(runId);
  if (allowed.includes(status)) return;
  const next = allowed.includes("stopped") ? "stop" : "status";
  throw wrongState(
    `The run is ${status}, and must be ${allowed.join(" or ")} for this. Run \`cockpit fleet ${next} ${runId}\`.`,
  );
}

function retry(runs: FleetRuns, runId: string, node: string): void {
  const steps = runs.store.steps(runId);
  const step = findStep(steps, node);
  if (!mayRetry(steps, step)) {
    throw wrongState(
      `The node ${isPast(steps, step) ? `${step.parent} is completed` : `${step.key} is ${step.status}`}. Retry one that failed, or was interrupted, stopped or rejected; or run \`cockpit fleet rerun ${runId}\`.`,
    );
  }
  const after = retried(steps, step);
  runs.replaceSteps(runId, steps, after);
  const staysPaused = after.some(({ status }) => status === "interrupted");
  runs.enter(runId, staysPaused ? "paused" : "running", sentence("node_retried", { node: step.key }));
}

export function controlHandlers(
  runs: FleetRuns,
): Handlers<"fleet.pause" | "fleet.resume" | "fleet.retry" | "fleet.output"> {
  const { store } = runs;
  function changeOnce(call: Call, runId: string, work: () => void): Output<"fleet.status"> {
    call.once(() => runs.change(store.find(runId).id, work));
    return answerFor(runs, runId);
  }
  /** A run that has dropped its environment, at its end or in a backup, takes the caller's. */
  async function goOn(call: Call, runId: string, work: () => void): Promise<Output<"fleet.status">> {
    const kept = store.environment(runId);
    const environment = Object.keys(kept).length > 0 ? kept : await startingEnvironment(runs.services, call);
    return changeOnce(call, runId, () => {
      store.saveEnvironment(runId, environment);
      work();
    });
  }
  return {
    "fleet.pause": ({ runId }, call) =>
      changeOnce(call, runId, () => {
        requireStatus(runs, runId, "running");
        runs.enter(runId, "paused");
      }),
    "fleet.resume": ({ runId }, call) =>
      goOn(call, runId, () => {
        requireStatus(runs, runId, "paused");
        for (const step of store.steps(runId))
          if (step.status === "interrupted") runs.saveStep(runId, step, reopened(step));
        runs.enter(runId, "running");
      }),
    "fleet.retry": ({ runId, node }, call) => goOn(call, runId, () => retry(runs, runId, node)),
    "fleet.output": (input, call) => call.once(() => submitOutput(runs, input, call)),
  };
}
