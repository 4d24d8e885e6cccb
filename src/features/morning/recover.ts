import { invalidArgument } from "../../contract/errors.ts";
import type { Call, Handlers, Output } from "../../contract/handler.ts";
import type { Loss } from "../../contract/operations/morning.ts";
import { joinSentences, saidOf, sentence, warningOf, withFacts } from "../../contract/sentences/index.ts";
import { cutOffOf } from "../../core/outcome.ts";
import type { Task } from "../../core/task/task.ts";
import { findTask, type Recovered, recoverTask, startingEnvironment } from "../../tasks/index.ts";
import { cutOffSteps, type FleetRuns, reopenCutOff, untilNodesCatchUp } from "../fleet/index.ts";

const NO_SECOND_RUN = sentence("command_not_repeated");

function lossOfTask(task: Task): Loss[] {
  const lost = cutOffOf(task);
  if (!lost) return [];
  const { id, name, queue } = task;
  const problem = lost === "command" ? NO_SECOND_RUN : null;
  return [
    { kind: "task", id, name, lost, queued: queue.length, nodes: [], resumed: false, ...withFacts("problem", problem) },
  ];
}

/** Oldest first, so that recovered turns wait for slots in their original order. */
function lossesOf(runs: FleetRuns): Loss[] {
  const ofRuns = runs.store
    .unsettled()
    .map((run) => ({ ...run, steps: cutOffSteps(runs, run.id) }))
    .filter(({ steps }) => steps.length > 0);
  const nodeTaskIds = ofRuns.flatMap(({ steps }) => steps.map(({ taskId }) => taskId));
  const tasks = runs.services.records.tasks.listOpen().filter(({ id }) => !nodeTaskIds.includes(id));
  return [
    ...tasks.reverse().flatMap((task) => lossOfTask(task)),
    ...ofRuns.map(({ id, name, steps }): Loss => {
      const nodes = steps.map(({ key }) => key);
      return { kind: "run", id, name, lost: "nodes", queued: 0, nodes, resumed: false, problem: null };
    }),
  ];
}

/** Naming the task of a Fleet node means that node's whole run. */
function lossNamed(runs: FleetRuns, losses: Loss[], reference: string): Loss {
  const task = runs.store.get(reference) ? null : findTask(runs.services, reference);
  const [loss] = [task?.id ?? reference, task?.fleetRunId].flatMap((id) => losses.filter((one) => one.id === id));
  if (loss) return loss;
  throw invalidArgument(`Nothing of ${reference} was cut off. \`cockpit recover\` lists what was.`);
}

/** Null if nothing of it is cut off any more. */
async function resume(runs: FleetRuns, call: Call, { kind, id }: Loss): Promise<Recovered | null> {
  const { services } = runs;
  if (kind === "task") return recoverTask(services, call, id);
  const environment = await startingEnvironment(services, call);
  const nodes: Recovered[] = [];
  for (const { key, taskId } of cutOffSteps(runs, id)) {
    const reopen = (): boolean => reopenCutOff(runs, id, key, environment);
    const recovered = taskId ? await recoverTask(services, call, taskId, reopen) : reopen() && {};
    if (recovered) nodes.push(recovered);
  }
  return nodes.length > 0 ? { warning: joinSentences(...nodes.map(({ warning }) => warning)) } : null;
}

/** One that cannot be resumed does not hold up the rest. One that someone else deals with meanwhile is left out. */
async function resumeEach(runs: FleetRuns, call: Call, losses: Loss[]): Promise<Output<"recover">> {
  const warnings = [];
  for (const loss of losses.filter(({ problem }) => !problem)) {
    try {
      const recovered = await resume(runs, call, loss);
      loss.resumed = recovered !== null;
      warnings.push(recovered?.warning);
    } catch (error) {
      call.signal.throwIfAborted();
      Object.assign(loss, withFacts("problem", saidOf(error)));
    }
  }
  const standing = new Set(lossesOf(runs).map(({ id }) => id));
  const cutOff = losses.filter(({ id, resumed, problem }) => resumed || (problem && standing.has(id)));
  const left = cutOff.filter(({ resumed }) => !resumed).map(({ id }) => id);
  if (left.length > 0) warnings.push(`Not resumed: ${left.join(", ")}.`);
  return { cutOff, ...warningOf(...warnings) };
}

export const recoverHandlers = (runs: FleetRuns): Handlers<"recover" | "recover.list"> => ({
  async "recover.list"(_input, call) {
    await untilNodesCatchUp(runs, call.signal);
    return { cutOff: lossesOf(runs) };
  },
  async recover({ ids = [], all }, call) {
    if (all && ids.length > 0) throw invalidArgument("--all and an ID conflict. Give one of them.");
    await untilNodesCatchUp(runs, call.signal);
    if (!all && ids.length === 0) return { cutOff: lossesOf(runs) };
    return call.onceSlowly<Output<"recover">>(async (commit) => {
      const losses = lossesOf(runs);
      const chosen = all ? losses : [...new Set(ids.map((id) => lossNamed(runs, losses, id)))];
      const answer = await resumeEach(runs, call, chosen);
      return commit(() => answer);
    });
  },
});
