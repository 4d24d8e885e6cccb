import { decodeJson } from "../../../contract/decode.ts";
import { CockpitError, invalidArgument } from "../../../contract/errors.ts";
import type { Call } from "../../../contract/handler.ts";
import { callingTask } from "../../../contract/handler.ts";
import { breachesOf } from "../../../contract/json-schema.ts";
import { tooLarge } from "../../../contract/limits.ts";
import type { CheckedInput, Output } from "../../../contract/operations/index.ts";
import { MB } from "../../../helpers/bytes.ts";
import { findTask } from "../../../tasks/index.ts";
import { Graph } from "../file/graph.ts";
import { isAgent } from "../file/schema.ts";
import type { FleetRuns } from "../runs.ts";

export function submitOutput(
  { services, store }: FleetRuns,
  { json, data }: CheckedInput<"fleet.output">,
  call: Call,
): Output<"fleet.output"> {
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
  if (!step)
    throw new CockpitError(
      "invalid_fleet_state",
      `This task's node is not running any more. See \`cockpit fleet status ${runId}\`.`,
    );
  const output = decodeJson(Buffer.from(text), "The output");
  const { spec } = new Graph(store.plan(runId).definition).node(step.node);
  const breaches = isAgent(spec) && spec.output_contract ? breachesOf(spec.output_contract, output) : [];
  if (breaches.length > 0) {
    throw invalidArgument(
      `The output breaks the node's contract: ${breaches.slice(0, 20).join("; ")}. Correct it and submit it again.`,
    );
  }
  store.saveOutput(task.id, task.reports.latestSeq, output);
  return { runId, node: step.key, accepted: true };
}
