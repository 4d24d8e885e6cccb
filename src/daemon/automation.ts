// Wires Ask, Hooks, Fleet, landing, schedules and the digest to the task core and to each other.

import type { Handlers } from "../contract/handler.ts";
import { Asks } from "../features/asks/asks.ts";
import { askHandlers } from "../features/asks/handlers.ts";
import { Driver, FleetRuns, fleetHandlers, sawAsk, sawReport } from "../features/fleet/index.ts";
import { noteDepth } from "../features/hooks/depth.ts";
import { hookHandlers } from "../features/hooks/handlers.ts";
import { Hooks } from "../features/hooks/hooks.ts";
import type { LandingQueue } from "../features/landing/index.ts";
import { digestHandlers } from "../features/morning/digest.ts";
import { recoverHandlers } from "../features/morning/recover.ts";
import { Scheduler, scheduleHandlers } from "../features/schedules/index.ts";
import type { Services, taskHandlers } from "../tasks/index.ts";
import type { Events } from "./events.ts";
import type { Feature } from "./feature.ts";

export { managedFoldersIn } from "../features/studios/folders.ts";

type Routes = ReturnType<typeof askHandlers> &
  ReturnType<typeof hookHandlers> &
  ReturnType<typeof fleetHandlers> &
  ReturnType<typeof scheduleHandlers> &
  ReturnType<typeof digestHandlers> &
  ReturnType<typeof recoverHandlers>;

/** The task commands that schedules and the digest call. */
type TaskRoutes = ReturnType<typeof taskHandlers> & Handlers<"task.status">;

export function wireAutomation(
  services: Services,
  { topics }: Events,
  landings: LandingQueue,
  ofTasks: TaskRoutes,
): Feature<Routes> {
  const asks = new Asks(services.records.database);
  const hooks = new Hooks(services);
  const runs = new FleetRuns(services, asks);
  const driver = new Driver(runs);
  const ofFleet = fleetHandlers(runs, landings);
  const scheduler = new Scheduler(runs, { ...ofTasks, ...ofFleet });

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
  hooks.runner.notifier.listen(() => topics.announce("hooks"));
  services.failureObservers.push((subject) => runs.store.get(subject) && runs.announce(subject));
  runs.notifier.listen(() => topics.announce("fleet"));
  scheduler.notifier.listen(() => topics.announce("autorun"));

  return {
    handlers: {
      ...askHandlers(services, asks),
      ...hookHandlers(services, hooks),
      ...ofFleet,
      ...scheduleHandlers(scheduler),
      ...digestHandlers({ runs, readers: ofTasks, landings, schedules: scheduler.store }),
      ...recoverHandlers(runs),
    },
    start() {
      hooks.start();
      driver.start();
    },
    halt() {
      scheduler.stop();
      return Promise.all([hooks.runner.halt(), driver.halt()]);
    },
    stop() {
      scheduler.stop();
      return hooks.stop();
    },
  };
}
