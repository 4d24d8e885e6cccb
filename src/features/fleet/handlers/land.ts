import type { Handlers } from "../../../contract/handler.ts";
import { errorFor } from "../../../contract/sentences/index.ts";
import { startingEnvironment } from "../../../tasks/index.ts";
import { checkOf } from "../../../workspaces/checks.ts";
import { type LandingQueue, landAll } from "../../landing/index.ts";
import type { FleetRuns } from "../runs.ts";
import { guardedForRun } from "../sandbox.ts";
import { workspaceIdOfRun } from "../store.ts";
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
