import type { Handlers } from "../../../contract/handler.ts";
import { errorFor } from "../../../contract/sentences/index.ts";
import { startingEnvironment } from "../../../tasks/index.ts";
import { type LandingQueue, landAll } from "../../landing/index.ts";
import type { FleetRuns } from "../runs.ts";
import { confinementOfRun, guardedForRun } from "../sandbox.ts";
import { requireStatus } from "./control.ts";

export const landHandlers = (runs: FleetRuns, queue: LandingQueue): Handlers<"fleet.land"> => ({
  "fleet.land": ({ runId, into, squash, timeout }, call) =>
    landAll(
      runs.services,
      queue,
      call,
      async () => {
        requireStatus(runs, runId, "completed", "failed", "stopped");
        const plan = runs.store.plan(runId);
        const { workspace } = plan;
        if (!workspace) {
          throw errorFor("not_a_git_repository", "run_outside_git", { runId });
        }
        const { worktree, recipe } = workspace;
        const confinement = confinementOfRun(runs.services, runId, plan);
        const check = recipe.verify
          ? { command: recipe.verify, directory: worktree.path, variables: {}, confinement }
          : null;
        const subject = { taskId: null, runId, name: `Fleet ${runs.store.find(runId).name}`, worktree, check };
        const environment = guardedForRun(plan, await startingEnvironment(runs.services, call));
        return [{ kind: "land", ...subject, into, squashes: squash, resolves: false, environment }];
      },
      timeout,
    ),
});
