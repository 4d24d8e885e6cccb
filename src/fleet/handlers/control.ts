import { CockpitError, invalidArgument } from "../../contract/errors.ts";
import type { Call, Handlers } from "../../contract/handler.ts";
import { MB, tooLarge } from "../../contract/limits.ts";
import type { RunStatus } from "../../contract/operations/fleet-views.ts";
import type { CheckedInput, Output } from "../../contract/operations/index.ts";
import { decodeJson } from "../../contract/text.ts";
import { findTask, startingEnvironment } from "../../tasks/index.ts";
import { breachesOf } from "../file/contract.ts";
import { Graph } from "../file/graph.ts";
import { isAgent } from "../file/schema.ts";
import type { Runs } from "../runs.ts";
import { canRetry, retried } from "../scheduler.ts";
import { reopened } from "../steps.ts";
import { answerFor } from "../view.ts";
import { findStep } from "./read.ts";

const wrongState = (message: string): CockpitError => new CockpitError("invalid_fleet_state", message);

export function requireStatus({ store }: Runs, runId: string, ...allowed: RunStatus[]): void {
  const { status } = store.find(runId);
  if (allowed.includes(status)) return;
  const next = allowed.includes("stopped") ? "stop" : "status";
  throw wrongState(
    `The run is ${status}, and must be ${allowed.join(" or ")} for this. Run \`cockpit fleet ${next} ${runId}\`.`,
  );
}

function retry(runs: Runs, runId: string, node: string): void {
  const steps = runs.store.steps(runId);
  const step = findStep(steps, node);
  const isPast = steps.some(({ key, status }) => key === step.parent && status === "completed");
  if (!canRetry(step) || isPast) {
    throw wrongState(
      `The node ${isPast ? `${step.parent} is completed` : `${step.key} is ${step.status}`}. Retry one that failed, or was interrupted, stopped or rejected; or run \`cockpit fleet rerun ${runId}\`.`,
    );
  }
  const after = retried(steps, step);
  runs.replaceSteps(runId, steps, after);
  const staysPaused = after.some(({ status }) => status === "interrupted");
  runs.enter(runId, staysPaused ? "paused" : "running", `${step.key} is retried.`);
}

function submit(
  { services, store }: Runs,
  { json, data }: CheckedInput<"fleet.output">,
  { caller }: Call,
): Output<"fleet.output"> {
  const text = json ?? data;
  if (text === undefined || (json !== undefined && data !== undefined)) {
    throw invalidArgument("Give the output once: as an argument, or with --file or --stdin.");
  }
  if (Buffer.byteLength(text) > MB) throw tooLarge("The output", MB, "Save the bulk of it in a file, and name that.");
  const task = caller ? findTask(services, caller) : null;
  const runId = task?.fleetRunId;
  if (!task || !runId) throw invalidArgument("Only the task of a Fleet node has an output. Run this inside one.");
  const step = store.steps(runId).find(({ taskId, status }) => taskId === task.id && status === "running");
  if (!step) throw wrongState(`This task's node is not running any more. See \`cockpit fleet status ${runId}\`.`);
  const output = decodeJson(Buffer.from(text), "The output");
  const { spec } = new Graph(store.plan(runId).definition).node(step.node);
  const breaches = isAgent(spec) && spec.output_contract ? breachesOf(spec.output_contract, output) : [];
  if (breaches.length > 0) {
    throw invalidArgument(
      `The output breaks the node's contract: ${breaches.slice(0, 20).join("; ")}. Correct it and submit it again.`,
    );
  }
  store.saveOutput(task.id, task.latestReportSeq, output);
  return { runId, node: step.key, accepted: true };
}

export function controlHandlers(runs: Runs): Handlers<"fleet.pause" | "fleet.resume" | "fleet.retry" | "fleet.output"> {
  const { store } = runs;
  function changeOnce(call: Call, runId: string, work: () => void): Output<"fleet.status"> {
    call.once(() => runs.change(store.find(runId).id, work));
    return answerFor(runs, runId);
  }
  return {
    "fleet.pause": ({ runId }, call) =>
      changeOnce(call, runId, () => {
        requireStatus(runs, runId, "running");
        runs.enter(runId, "paused");
      }),
    "fleet.resume": ({ runId }, call) =>
      changeOnce(call, runId, () => {
        requireStatus(runs, runId, "paused");
        for (const step of store.steps(runId))
          if (step.status === "interrupted") runs.saveStep(runId, step, reopened(step));
        runs.enter(runId, "running");
      }),
    async "fleet.retry"({ runId, node }, call) {
      const environment = await startingEnvironment(runs.services, call);
      return changeOnce(call, runId, () => {
        // A run forgets its environment when it ends.
        if (store.find(runId).endedAt) store.saveEnvironment(runId, environment);
        retry(runs, runId, node);
      });
    },
    "fleet.output": (input, call) => call.once(() => submit(runs, input, call)),
  };
}
