import { existsSync } from "node:fs";
import { invalidArgument } from "../../../contract/errors.ts";
import type { Handlers } from "../../../contract/handler.ts";
import { DEFAULT_TIMEOUT_SECONDS } from "../../../contract/limits.ts";
import type { CheckedInput } from "../../../contract/operations/index.ts";
import { suggestNearest } from "../../../helpers/nearest.ts";
import { outputOfScript } from "../../../processes/script.ts";
import { untilKeyOf } from "../file/graph.ts";
import type { FleetRuns } from "../runs.ts";
import type { Step } from "../steps.ts";
import { answerFor } from "../view.ts";
import { needsPerson } from "../watch.ts";
import { folderOfTry } from "../work/node-run.ts";

/** By its key, or by its bare id if only one loop has such a node. */
export function findStep(steps: Step[], reference: string): Step {
  const inLoops = steps.filter(({ key, parent }) => key === `${parent}.${reference}`);
  const step = steps.find(({ key }) => key === reference) ?? (inLoops.length === 1 ? inLoops[0] : undefined);
  if (step) return step;
  const keys = steps.map(({ key }) => key);
  throw invalidArgument(`This run has no node ${reference}. ${suggestNearest(reference, keys)}`);
}

function hasNews(runs: FleetRuns, { runId, since = 0, progress }: CheckedInput<"fleet.wait">): boolean {
  const { store } = runs;
  const { status, endedAt } = store.find(runId);
  if (endedAt || (progress && store.latestSeq(runId) > since)) return true;
  if (store.latestSeq(runId, true) <= since) return false;
  return status === "paused" || store.steps(runId).some((step) => needsPerson(runs, step));
}

function outputOf({ services, store }: FleetRuns, runId: string, step: Step): string {
  const { kind, key, status } = step;
  if (kind !== "command" || status === "completed" || status === "failed") {
    return store.result(runId, kind === "loop" ? untilKeyOf(key) : key)?.report ?? "";
  }
  const folder = [0, 1, 2, 3].map((number) => folderOfTry(services.paths, runId, step, number)).findLast(existsSync);
  return folder ? outputOfScript(folder) : "";
}

export function readHandlers(runs: FleetRuns): Handlers<`fleet.${"runs" | "status" | "wait" | "show" | "logs"}`> {
  const { store } = runs;
  return {
    "fleet.runs": () => ({
      runs: store
        .all()
        .reverse()
        .map((run) => runs.summaryOf(run)),
    }),
    "fleet.status": ({ runId }) => answerFor(runs, runId),
    async "fleet.wait"(input, { signal }) {
      const { runId, timeout: seconds = DEFAULT_TIMEOUT_SECONDS } = input;
      const found = await runs.notifier.until([runId], () => hasNews(runs, input), { signal, seconds });
      return { ...answerFor(runs, runId), timeout: !found };
    },
    "fleet.show"({ runId }) {
      const results = store.steps(runId).flatMap(({ key }) => {
        const result = store.result(runId, key);
        return result ? [[key, result] as const] : [];
      });
      const { definition } = store.read(runId, "plan");
      return { ...answerFor(runs, runId), definition, results: Object.fromEntries(results) };
    },
    "fleet.logs"({ runId, node }) {
      const events = store.events(store.find(runId).id);
      if (!node) return { events };
      const step = findStep(store.steps(runId), node);
      const isOwn = (key: string | null): boolean =>
        [step.key, untilKeyOf(step.key)].includes(key ?? "") || !!key?.startsWith(`${step.key}.`);
      const submitted = step.kind === "agent" ? (store.result(runId, step.key)?.output ?? undefined) : undefined;
      return { events: events.filter((event) => isOwn(event.node)), output: outputOf(runs, runId, step), submitted };
    },
  };
}
