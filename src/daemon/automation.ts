// Wires Ask, Hooks and Fleet to the task core and to each other.

import { Asks } from "../features/asks/asks.ts";
import { askHandlers } from "../features/asks/handlers.ts";
import { Driver, fleetHandlers, Runs, sawAsk, sawReport } from "../features/fleet/index.ts";
import { countingHooks } from "../features/hooks/depth.ts";
import { hookHandlers } from "../features/hooks/handlers.ts";
import { Hooks } from "../features/hooks/hooks.ts";
import type { Services, TaskHandlers } from "../tasks/index.ts";
import type { Events } from "./events.ts";
import type { Feature } from "./feature.ts";

export { managedFoldersIn } from "../features/studios/folders.ts";

type Routes = ReturnType<typeof askHandlers> & ReturnType<typeof hookHandlers> & ReturnType<typeof fleetHandlers>;

export function wireAutomation(services: Services, tasks: TaskHandlers, { topics }: Events): Feature<Routes> {
  const asks = new Asks(services.records.database);
  const hooks = new Hooks(services);
  const runs = new Runs(services, tasks, asks);
  const driver = new Driver(runs);

  services.reportObservers.push(
    (unit, task, report) => asks.sawReport(unit, task, report),
    (unit, { id }, report) => hooks.sawReport(unit.task(id), report),
    (_unit, task, report) => sawReport(runs, task, report),
  );
  asks.observers.push(
    (unit, ask) => hooks.sawAsk(unit, ask),
    (_unit, ask) => sawAsk(runs, ask),
    () => services.records.database.afterCommit(() => topics.announce("ask")),
  );
  runs.observers.push((run, environment) => hooks.sawFleetRun(run, environment));
  runs.news.listen(() => topics.announce("fleet"));

  return {
    handlers: {
      ...countingHooks(services, tasks),
      ...askHandlers(services, asks),
      ...hookHandlers(services, hooks),
      ...fleetHandlers(runs, driver),
    },
    start() {
      hooks.start();
      driver.start();
    },
    halt: () => Promise.all([hooks.runner.halt(), driver.halt()]),
    stop: () => hooks.stop(),
  };
}
