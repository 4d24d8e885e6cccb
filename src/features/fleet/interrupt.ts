import { sentence } from "../../contract/sentences/index.ts";
import { takesSlot } from "./scheduler.ts";
import type { FleetStore } from "./store.ts";

/** Pauses each open run and gives up its agents and commands, which `fleet resume` starts again. Returns their ids. */
export function interruptOpenRuns(store: FleetStore, cause: string): string[] {
  const open = store.open();
  for (const run of open) {
    for (const step of store.steps(run.id).filter((one) => one.status === "running" && takesSlot(one))) {
      store.saveStep(run.id, { ...step, status: "interrupted", error: cause, endedAt: new Date().toISOString() });
      store.addEvent(run.id, { node: step.key, event: "interrupted", message: cause }, false);
    }
    const message = `${cause} ${sentence("go_on_with_run", { runId: run.id })}`;
    store.save({ ...run, status: "paused" });
    store.addEvent(run.id, { node: null, event: "paused", message }, true);
  }
  return open.map(({ id }) => id);
}
