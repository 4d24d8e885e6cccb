import type { Handlers } from "../../../contract/handler.ts";
import { sentence } from "../../../contract/sentences/index.ts";
import { adviceOn } from "../../../core/task/budget.ts";
import { applyBudget, transact, wantedBudget } from "../../../tasks/index.ts";
import type { FleetRuns } from "../runs.ts";
import { answerFor } from "../view.ts";

export const budgetHandlers = (runs: FleetRuns): Handlers<"fleet.budget"> => ({
  "fleet.budget"({ runId, ...given }, call) {
    const { store, services } = runs;
    const run = store.find(runId);
    const budget = wantedBudget(call, given, run.budget);
    if (budget !== undefined) {
      call.once(() =>
        transact(services, (transaction) => {
          store.save({ ...run, budget: budget ?? undefined });
          applyBudget(transaction, services.records.tasks.idsOfFleetRun(runId), budget);
          runs.log(runId, null, "budget", sentence("budget_changed"));
        }),
      );
    }
    return answerFor(runs, runId, adviceOn(store.allowanceOf(runId)));
  },
});
