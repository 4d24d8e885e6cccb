import { rm } from "node:fs/promises";
import { basename } from "node:path";
import type { Call, Handlers } from "../../../contract/handler.ts";
import { errorFor } from "../../../contract/sentences/index.ts";
import { entriesOf } from "../../../git/folders.ts";
import { Git } from "../../../git/git.ts";
import { removeWorktree, withoutRemovalSuffix } from "../../../git/remove-worktree.ts";
import { messageOf } from "../../../helpers/errors.ts";
import { discardSandbox, endScript, removeTasks, transact } from "../../../tasks/index.ts";
import type { LandingQueue } from "../../landing/index.ts";
import type { FleetRuns } from "../runs.ts";
import { guardedForRun, sandboxOwnerOf } from "../sandbox.ts";
import { isSettled } from "../scheduler.ts";
import { answerFor } from "../view.ts";
import type { Driver } from "../work/driver.ts";
import { commandsOfRun, folderOfRun } from "../work/job.ts";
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

/** Returns the rescue refs that were made for work that was on no branch. */
async function removeWorktrees({ services, store }: FleetRuns, runId: string, call: Call): Promise<string[]> {
  const { worktree } = store.find(runId);
  if (!worktree) return [];
  const git = new Git("/", guardedForRun(store.plan(runId), await call.environment()));
  const paths = entriesOf(services.paths.worktrees).filter((path) => path.startsWith(worktree.path));
  const rescueRefs: string[] = [];
  for (const path of new Set(paths.map(withoutRemovalSuffix))) {
    const [user] = services.records.tasks.listOpen({ under: path, limit: 1 });
    if (user) throw errorFor("invalid_fleet_state", "run_folder_in_use", { task: user.id, worktree: path });
    const ref = `refs/cockpit/rescue/${basename(path)}`;
    try {
      if ((await removeWorktree(git, { ...worktree, path }, ref)).rescueRef) rescueRefs.push(ref);
    } catch (error) {
      throw errorFor("git_failed", "run_folder_stays", { folder: path, detail: messageOf(error) });
    }
  }
  return rescueRefs;
}

/** Both answer only once the run's processes have ended. */
export function closeHandlers(
  runs: FleetRuns,
  driver: Driver,
  landings: LandingQueue,
): Handlers<"fleet.stop" | "fleet.remove"> {
  const { store, services } = runs;
  const taskIdsOf = (runId: string): string[] => services.records.tasks.list({ fleetRunId: runId }).map(({ id }) => id);
  async function endProcesses(runId: string, { signal }: Call): Promise<void> {
    await driver.settled(runId);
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
        const rescueRefs = await removeWorktrees(runs, runId, call);
        await discardSandbox(services.paths, sandboxOwnerOf(runId));
        await rm(folderOfRun(services.paths, runId), { recursive: true, force: true });
        return commit(() => {
          store.delete(runId);
          landings.store.forgetRun(runId);
          runs.announce(runId);
          return { runId, rescueRefs };
        });
      }),
  };
}
