// Wires Ask, Hooks, Fleet, landing and the morning's digest to the task core and to each other.

import type { Handlers } from "../contract/handler.ts";
import { Asks } from "../features/asks/asks.ts";
import { askHandlers } from "../features/asks/handlers.ts";
import { Driver, FleetRuns, fleetHandlers, sawAsk, sawReport } from "../features/fleet/index.ts";
import { noteDepth } from "../features/hooks/depth.ts";
import { hookHandlers } from "../features/hooks/handlers.ts";
import { Hooks } from "../features/hooks/hooks.ts";
import { type LandingQueue, statusHandlers } from "../features/landing/index.ts";
import { digestHandlers } from "../features/morning/digest.ts";
import { recoverHandlers } from "../features/morning/recover.ts";
import { type Services, taskHandlers } from "../tasks/index.ts";
import type { Events } from "./events.ts";
import type { Feature } from "./feature.ts";

export { managedFoldersIn } from "../features/studios/folders.ts";

type Routes = ReturnType<typeof askHandlers> &
  ReturnType<typeof hookHandlers> &
  ReturnType<typeof fleetHandlers> &
  Handlers<"digest" | "recover">;

export function wireAutomation(services: Services, { topics }: Events, landings: LandingQueue): Feature<Routes> {
  const asks = new Asks(services.records.database);
  const hooks = new Hooks(services);
  const runs = new FleetRuns(services, asks);
  const driver = new Driver(runs);
  const readers = { ...taskHandlers(services), ...statusHandlers(services, () => []) };

  services.reportObservers.push(
    (transaction, task, report) => asks.sawReport(transaction, task, report),
    (transaction, { id }, report) => hooks.sawReport(transaction.task(id), report),
    (_transaction, task, report) => sawReport(runs, task, report),
  );
  services.asideObservers.push((transaction, task, question) => asks.openAside(transaction, task, question));
  services.causeObservers.push((origin, cause) => noteDepth(services.records, origin, cause));
  asks.observers.push(
    (transaction, ask) => hooks.sawAsk(transaction, ask),
    (_transaction, ask) => sawAsk(runs, ask),
    () => services.records.database.afterCommit(() => topics.announce("ask")),
  );
  runs.observers.push((run, environment) => hooks.sawFleetRun(run, environment));
  services.stallObservers.push((task) => hooks.sawStall(task));
  services.landingObservers.push((task, facts) => hooks.sawLanding(task, facts));
  runs.notifier.listen(() => topics.announce("fleet"));

  return {
    handlers: {
      ...askHandlers(services, asks),
      ...hookHandlers(services, hooks),
      ...fleetHandlers(runs, driver, landings),
      ...digestHandlers({ runs, readers, otherNeeds: () => [] }),
      ...recoverHandlers(runs),
    },
    start() {
      hooks.start();
      driver.start();
    },
    halt: () => Promise.all([hooks.runner.halt(), driver.halt()]),
    stop: () => hooks.stop(),
  };
}
