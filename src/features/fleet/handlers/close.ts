// What is done with a run as a whole: stopping, removing and landing it.

import { rm } from "node:fs/promises";
import type { Call, Handlers } from "../../../contract/handler.ts";
import { errorFor } from "../../../contract/sentences/index.ts";
import { type Warned, warningOf } from "../../../contract/sentences/said.ts";
import { entriesOf, isFolder } from "../../../git/folders.ts";
import { guardedFor } from "../../../processes/sandbox/confinement.ts";
import { endScript } from "../../../processes/script.ts";
import { removeTasks, startingEnvironment, transact } from "../../../tasks/index.ts";
import { checkOf } from "../../../workspaces/checks.ts";
import { recipeFolderOf } from "../../../workspaces/make.ts";
import {
  discardFiles,
  type ReleaseResult,
  releaseEnvironmentOf,
  releaseResultOf,
  releaseWorkspace,
} from "../../../workspaces/release.ts";
import { type LandingQueue, landAll } from "../../landing/index.ts";
import type { FleetRuns } from "../runs.ts";
import { guardedForRun } from "../sandbox.ts";
import { isSettled } from "../scheduler.ts";
import { workspaceIdOfRun } from "../store.ts";
import { answerFor } from "../view.ts";
import { commandsOfRun, folderOfRun } from "../work/node-run.ts";
import { rescueRefOf } from "../work/workspace.ts";
import { requireStatus } from "./control.ts";

function stop(runs: FleetRuns, runId: string): void {
  const { store, asks, services } = runs;
  requireStatus(runs, runId, "running", "paused");
  for (const step of store.steps(runId).filter((one) => !isSettled(one))) {
    runs.saveStep(runId, step, { ...step, status: "stopped" });
    runs.closeTask(step.taskId);
    const ask = step.askId ? asks.find(step.askId) : null;
    if (ask?.status === "pending") transact(services, (transaction) => asks.close(transaction, ask));
  }
  runs.enter(runId, "stopped");
}

/** `rescueRefs` hold the work that was on no branch. */
async function removeWorkspaces(
  { services }: FleetRuns,
  runId: string,
  call: Call,
): Promise<Warned & { rescueRefs: string[] }> {
  const { workspaces } = services.records;
  const own = await startingEnvironment(services, call);
  const results: ReleaseResult[] = [];
  const all = workspaces.withIdsFrom(workspaceIdOfRun(runId));
  for (const workspace of all) {
    const { id } = workspace;
    const path = recipeFolderOf(workspace);
    const [holder] = workspaces.holdersOf(id);
    if (holder) throw errorFor("invalid_fleet_state", "run_folder_in_use", { task: holder.id, worktree: path });
    const environment = releaseEnvironmentOf(workspace, guardedFor(workspace, own));
    await releaseWorkspace(services, id, {
      rescueRef: rescueRefOf(id),
      isRemoval: false,
      ignoresTarget: true,
      environment,
    });
    const result = releaseResultOf(services, id);
    if (isFolder(path)) throw errorFor("git_failed", "run_folder_stays", { folder: path, detail: result.warning });
    results.push(result);
  }
  // A run outside git has no workspace, and may still have a sandbox.
  for (const id of new Set([workspaceIdOfRun(runId), ...all.map((one) => one.id)]))
    await discardFiles(services, id, own);
  return {
    rescueRefs: results.flatMap(({ rescueRef }) => rescueRef ?? []),
    ...warningOf(...results.map(({ warning }) => warning)),
  };
}

/** Both answer only once the run's processes have ended. */
export function closeHandlers(runs: FleetRuns, landings: LandingQueue): Handlers<"fleet.stop" | "fleet.remove"> {
  const { store, services } = runs;
  const taskIdsOf = (runId: string): string[] => services.records.tasks.list({ fleetRunId: runId }).map(({ id }) => id);
  async function endProcesses(runId: string, { signal }: Call): Promise<void> {
    await services.jobs.stopped(({ subject }) => subject === runId);
    for (const folder of entriesOf(commandsOfRun(services.paths, runId))) await endScript(folder);
    await services.supervisor.settled(taskIdsOf(runId), signal);
  }
  return {
    async "fleet.stop"({ runId }, call) {
      call.once(() => stop(runs, runId));
      await endProcesses(runId, call);
      return answerFor(runs, runId);
    },
    "fleet.remove": ({ runId }, call) =>
      call.onceSlowly(async (commit) => {
        requireStatus(runs, runId, "completed", "failed", "stopped");
        if (landings.store.open().some((job) => job.runId === runId)) {
          throw errorFor("invalid_fleet_state", "run_being_landed", { runId });
        }
        await endProcesses(runId, call);
        const taskIds = taskIdsOf(runId);
        transact(services, (transaction) => removeTasks(transaction, taskIds));
        await services.supervisor.settled(taskIds, call.signal);
        const removal = await removeWorkspaces(runs, runId, call);
        await rm(folderOfRun(services.paths, runId), { recursive: true, force: true });
        return commit(() => {
          store.delete(runId);
          for (const { id } of services.records.workspaces.withIdsFrom(workspaceIdOfRun(runId)))
            services.records.workspaces.delete(id);
          landings.store.forgetRun(runId);
          runs.announce(runId);
          return { runId, ...removal };
        });
      }),
  };
}

export const landHandlers = (runs: FleetRuns, queue: LandingQueue): Handlers<"fleet.land"> => ({
  "fleet.land": ({ runId, into, squash, timeout }, call) =>
    landAll(
      runs.services,
      queue,
      call,
      async () => {
        requireStatus(runs, runId, "completed", "failed", "stopped");
        const plan = runs.store.read(runId, "plan");
        const { workspace } = plan;
        if (!workspace) {
          throw errorFor("not_a_git_repository", "run_outside_git", { runId });
        }
        const workspaceId = workspaceIdOfRun(runId);
        const stored = runs.services.records.workspaces.get(workspaceId);
        const { worktree } = workspace;
        const subject = { taskId: null, runId, name: `Fleet ${runs.store.find(runId).name}`, workspaceId, worktree };
        const environment = guardedForRun(plan, await startingEnvironment(runs.services, call));
        return [
          {
            kind: "land",
            ...subject,
            check: stored ? checkOf(stored) : null,
            into,
            squashes: squash,
            resolves: false,
            environment,
          },
        ];
      },
      timeout,
    ),
});
