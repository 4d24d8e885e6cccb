// Wires the daemon's parts together, and starts them.

import { mkdirSync } from "node:fs";
import { release } from "../contract/built.ts";
import type { Handlers } from "../contract/handler.ts";
import { type HomePaths, writeLauncher } from "../contract/home.ts";
import type { RouteName } from "../contract/operations/index.ts";
import { AccountPool } from "../features/accounts/accounts.ts";
import { accountHandlers } from "../features/accounts/handlers.ts";
import { AccountStore } from "../features/accounts/store.ts";
import { settleIfRestored } from "../features/backup/relocate.ts";
import { FleetStore } from "../features/fleet/index.ts";
import { LandingQueue } from "../features/landing/index.ts";
import { Projects, projectHandlers } from "../features/projects/projects.ts";
import { routerFor } from "../features/routing/router.ts";
import { sandboxHandlers } from "../features/sandbox/handlers.ts";
import { findSystemPrompt, settingsHandlers, systemPromptHandlers } from "../features/settings/handlers.ts";
import { managedFoldersIn } from "../features/studios/folders.ts";
import { ChangeNotifier } from "../helpers/concurrency.ts";
import { Settings } from "../settings/settings.ts";
import { openDatabase } from "../store/open.ts";
import {
  fillSlots,
  knownAgentIds,
  Records,
  type Services,
  servicesFor,
  taskHandlers,
  taskIdOfLane,
  undoUnfinished,
  WaitingCalls,
} from "../tasks/index.ts";
import { dispatcherFor } from "./dispatch.ts";
import { doctorHandlers } from "./doctor.ts";
import { Events } from "./events.ts";
import {
  browserIdentityNamed,
  wireAutomation,
  wireBrowser,
  wireFinishing,
  wireSearch,
  wireStorage,
} from "./features.ts";
import { httpServerFor } from "./http.ts";
import { keepAwakeWhileBusy } from "./keep-awake.ts";
import { Lifetime } from "./lifetime.ts";
import { log } from "./log.ts";
import { Reserve } from "./reserve.ts";
import { wireApp } from "./web/index.ts";

export async function serve(paths: HomePaths, lock: { close(): void }): Promise<void> {
  process.on("unhandledRejection", (error) => log.error("Unexpected failure", error));
  const reserve = new Reserve(paths);
  reserve.releaseIfFull();
  log.info(`Starting version ${release.version} as process ${process.pid}, on Node ${process.versions.node}`);
  const database = openDatabase(paths.database);
  settleIfRestored(database, paths.root);
  mkdirSync(paths.runs, { recursive: true, mode: 0o700 });
  writeLauncher(paths);

  const projects = new Projects(database);
  const settings = new Settings(paths.settings, () => services.supervisor.attendToAll());
  const accountStore = new AccountStore(database, () => events.topics.announce("accounts"));
  const accounts = new AccountPool(accountStore, () => services.catalog);
  const records = new Records(database);
  const services: Services = servicesFor({
    records,
    notifier: new ChangeNotifier(),
    paths,
    settings,
    projects,
    accounts,
    route: routerFor(
      () => services,
      () => projects.all(),
    ),
    systemPromptNamed: (name) => findSystemPrompt(database, name).text,
    browserIdentityNamed: (name) => browserIdentityNamed(database, name),
    managedFolders: managedFoldersIn(paths),
    fleetBudgets: new FleetStore(records),
    waitingCalls: new WaitingCalls(() => fillSlots(services)),
    stallObservers: [],
    reportObservers: [],
    asideObservers: [],
    landingObservers: [],
    causeObservers: [],
    failureObservers: [],
    log,
  });
  const events: Events = new Events(services);
  const landings = new LandingQueue(services);
  const finishing = wireFinishing(services, landings);
  const ofTasks = { ...taskHandlers(services), ...finishing.handlers };
  const automation = wireAutomation(services, events, landings, ofTasks);
  const browser = wireBrowser(services);
  const search = wireSearch(services);
  const storage = wireStorage(services);
  const app = wireApp(services, events, (request, signal) => dispatch(request, signal));
  const lifetime = new Lifetime(services, lock, [automation, finishing, browser, search, storage, app]);
  const handlers: Handlers<RouteName> = {
    ...ofTasks,
    ...sandboxHandlers(services),
    ...automation.handlers,
    ...browser.handlers,
    ...search.handlers,
    ...storage.handlers,
    ...app.handlers,
    ...projectHandlers(services, projects),
    ...settingsHandlers(settings, () => knownAgentIds(settings)),
    ...accountHandlers(services, accounts),
    ...systemPromptHandlers(database),
    ...doctorHandlers(services),
    ...lifetime.handlers(),
  };
  const dispatch = dispatcherFor(services, events, reserve, handlers);

  await undoUnfinished(services);
  // Features' jobs wait until the daemon listens, as their programs may call it, and until lost runs are known.
  const resumeJobs = services.jobs.pause(({ lane }) => taskIdOfLane(lane) === null);
  await services.supervisor.start();
  keepAwakeWhileBusy(services, () => landings.store.open().length > 0);

  reserve.refill();
  await lifetime.begin(httpServerFor(events, lifetime, dispatch));
  resumeJobs();
}
