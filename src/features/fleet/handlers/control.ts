import { decodeJson } from "../../../contract/decode.ts";
import { CockpitError, invalidArgument } from "../../../contract/errors.ts";
import { type Call, type CheckedInput, callingTask, type Handlers, type Output } from "../../../contract/handler.ts";
import { breachesOf } from "../../../contract/json-schema.ts";
import { tooLarge } from "../../../contract/limits.ts";
import type { RunStatus } from "../../../contract/operations/fleet-views.ts";
import { sentence } from "../../../contract/sentences/index.ts";
import type { Budget } from "../../../contract/views.ts";
import { adviceOn } from "../../../core/task/budget.ts";
import { MB } from "../../../helpers/bytes.ts";
import { applyBudget, findTask, startingEnvironment, transact, wantedBudget } from "../../../tasks/index.ts";
import { Graph } from "../file/graph.ts";
import { isAgent } from "../file/schema.ts";
import type { FleetRuns } from "../runs.ts";
import { isPast, mayRetry, retried } from "../scheduler.ts";
import { reopened } from "../steps.ts";
import { answerFor, findStep } from "./read.ts";

const wrongState = (message: string): CockpitError => new CockpitError("invalid_fleet_state", message);

function submitOutput(
  runs: FleetRuns,
  { json, data }: CheckedInput<"fleet.output">,
  call: Call,
): Output<"fleet.output"> {
  const { services, store } = runs;
  const text = json ?? data;
  if (text === undefined || (json !== undefined && data !== undefined)) {
    throw invalidArgument("Give the output once: as an argument, or with --file or --stdin.");
  }
  if (Buffer.byteLength(text) > MB) throw tooLarge("The output", MB, "Save the bulk of it in a file, and name that.");
  const caller = callingTask(call);
  const task = caller ? findTask(services, caller) : null;
  const runId = task?.fleetRunId;
  if (!task || !runId) throw invalidArgument("Only the task of a Fleet node has an output. Run this inside one.");
  const step = store.steps(runId).find(({ taskId, status }) => taskId === task.id && status === "running");
  if (!step) throw wrongState(`This task's node is not running any more. See \`cockpit fleet status ${runId}\`.`);
  const output = decodeJson(Buffer.from(text), "The output");
  const { spec } = new Graph(store.read(runId, "plan").definition).node(step.node);
  const breaches = isAgent(spec) && spec.output_contract ? breachesOf(spec.output_contract, output) : [];
  if (breaches.length > 0) {
    throw invalidArgument(
      `The output breaks the node's contract: ${breaches.slice(0, 20).join("; ")}. Correct it and submit it again.`,
    );
  }
  store.saveOutput(task.id, task.reports.latestSeq, output);
  return { runId, node: step.key, accepted: true };
}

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

const changeBudget = (runs: FleetRuns, runId: string, budget: Budget | null): void =>
  transact(runs.services, (transaction) => {
    runs.store.update(runId, { budget: budget ?? undefined });
    applyBudget(transaction, runs.services.records.tasks.idsOfFleetRun(runId), budget);
    runs.log(runId, null, "budget", sentence("budget_changed"));
  });

type Names = `fleet.${"pause" | "resume" | "retry" | "output" | "budget"}`;

export function controlHandlers(runs: FleetRuns): Handlers<Names> {
  const { store } = runs;
  function changeOnce(call: Call, runId: string, work: () => void): Output<"fleet.status"> {
    call.once(() => runs.change(store.find(runId).id, work));
    return answerFor(runs, runId);
  }
  /** A run that has dropped its environment, at its end or in a backup, takes the caller's. */
  async function continueRun(call: Call, runId: string, work: () => void): Promise<Output<"fleet.status">> {
    const kept = store.read(runId, "environment");
    const environment = Object.keys(kept).length > 0 ? kept : await startingEnvironment(runs.services, call);
    return changeOnce(call, runId, () => {
      store.write(runId, "environment", environment);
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
      continueRun(call, runId, () => {
        requireStatus(runs, runId, "paused");
        for (const step of store.steps(runId))
          if (step.status === "interrupted") runs.saveStep(runId, step, reopened(step));
        runs.enter(runId, "running");
      }),
    "fleet.retry": ({ runId, node }, call) => continueRun(call, runId, () => retry(runs, runId, node)),
    "fleet.output": (input, call) => call.once(() => submitOutput(runs, input, call)),
    "fleet.budget"({ runId, ...given }, call) {
      const budget = wantedBudget(call, given, store.find(runId).budget);
      if (budget !== undefined) call.once(() => changeBudget(runs, runId, budget));
      return answerFor(runs, runId, adviceOn(store.allowanceOf(runId)));
    },
  };
}
