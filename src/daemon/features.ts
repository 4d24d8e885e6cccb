// Wires each feature to the tasks, and to the other features.
import type { Handlers } from "../contract/handler.ts";
import type { finishing } from "../contract/operations/finishing.ts";
import { pastMomentOf } from "../contract/past.ts";
import { Asks } from "../features/asks/asks.ts";
import { askHandlers } from "../features/asks/handlers.ts";
import { Browsers } from "../features/browser/browsers.ts";
import { Identities, identityHandlers } from "../features/browser/identity-handlers.ts";
import { pageHandlers } from "../features/browser/page-handlers.ts";
import { Tabs } from "../features/browser/tabs.ts";
import { Driver, FleetRuns, fleetHandlers, sawAsk, sawReport } from "../features/fleet/index.ts";
import { hookHandlers } from "../features/hooks/handlers.ts";
import { Hooks } from "../features/hooks/hooks.ts";
import { noteDepth } from "../features/hooks/runner.ts";
import { type LandingQueue, landingHandlers, statusHandlers } from "../features/landing/index.ts";
import { digestHandlers } from "../features/morning/digest.ts";
import { recoverHandlers } from "../features/morning/recover.ts";
import { PullRequestFollower } from "../features/pull-requests/follower.ts";
import { pullRequestHandlers } from "../features/pull-requests/handlers.ts";
import { reviewHandlers } from "../features/review/handlers.ts";
import { Scheduler, scheduleHandlers } from "../features/schedules/index.ts";
import { searchHandlers } from "../features/search/handlers.ts";
import { Indexer } from "../features/search/indexer.ts";
import { overviewOf } from "../features/storage/overview.ts";
import { prune } from "../features/storage/prune.ts";
import { keepTemporaryFoldersFresh } from "../features/storage/temporary-folders.ts";
import { zoneOf } from "../helpers/moment.ts";
import type { Database } from "../store/database.ts";
import { Reclaimer } from "../store/reclaimer.ts";
import type { Services, taskHandlers } from "../tasks/index.ts";
import type { Events } from "./events.ts";

/** A client of the task core, as the daemon wires it in. */
export interface Feature<Routes> {
  handlers: Routes;
  /** Called once the daemon listens. */
  start(): void;
  /** Ends its processes that would outlive the daemon. `daemon stop --agents` calls it before it ends the agents. */
  halt?(): Promise<unknown>;
  /** Called on an orderly stop, which waits 5 s for it at most. */
  stop?(): Promise<void>;
}

type AutomationRoutes = ReturnType<typeof askHandlers> &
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
): Feature<AutomationRoutes> {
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

type FinishingRoutes = Handlers<Exclude<keyof typeof finishing, "task.verify" | "task.serve">>;

export function wireFinishing(services: Services, landings: LandingQueue): Feature<FinishingRoutes> {
  const follower = new PullRequestFollower(services);
  return {
    handlers: {
      ...landingHandlers(services, landings),
      ...statusHandlers(services, (taskId) => follower.store.get(taskId)?.outsideComments ?? []),
      ...pullRequestHandlers(services, follower),
      ...reviewHandlers(services),
    },
    start: () => landings.sweep(),
    halt: () => landings.halt(),
  };
}

type BrowserRoutes = ReturnType<typeof identityHandlers> & ReturnType<typeof pageHandlers>;

export const browserIdentityNamed = (database: Database, name: string): string =>
  new Identities(database).find(name).name;

export function wireBrowser(services: Services): Feature<BrowserRoutes> {
  const identities = new Identities(services.records.database);
  const browsers = new Browsers(services);
  const tabs = new Tabs(identities, browsers);
  function closePageOfEnded(taskId: string): void {
    if (!tabs.has(taskId)) return;
    const task = services.records.tasks.get(taskId);
    if (!task || task.phase.kind === "completed") void tabs.close(taskId);
  }
  return {
    handlers: {
      ...identityHandlers(services, identities, browsers),
      ...pageHandlers(services, { identities, browsers, tabs }),
    },
    start: () => void services.notifier.listen(closePageOfEnded),
    stop: () => browsers.closeAll(),
  };
}

export function wireSearch(services: Services): Feature<ReturnType<typeof searchHandlers>> {
  const indexer = new Indexer(services.records.database, services.log);
  return {
    handlers: searchHandlers(services, indexer),
    start() {
      services.notifier.listen(() => indexer.noteChange());
      indexer.noteChange();
    },
    stop: async () => indexer.stop(),
  };
}

export function wireStorage(services: Services): Feature<Handlers<"storage" | "prune">> {
  const stopping = new AbortController();
  const reclaimer = new Reclaimer(services.records.database, services.log);
  return {
    handlers: {
      storage: (_input, call) => overviewOf(services, call),
      prune: ({ olderThan, dryRun = false }, call) =>
        call.onceSlowly(async (commit) => {
          const cutOff = pastMomentOf("--older-than", olderThan, Date.now(), zoneOf(await call.environment()));
          const answer = await prune(services, cutOff, dryRun, call);
          return commit(() => answer);
        }),
    },
    start() {
      keepTemporaryFoldersFresh(services, stopping.signal);
      reclaimer.start();
    },
    async stop() {
      stopping.abort();
      reclaimer.stop();
    },
  };
}
