// Makes the copy of a database one that holds no credential, and from which a daemon starts nothing by itself.
import { interrupt } from "../../core/failures.ts";
import { ChangeNotifier, type Records, type Services, transact } from "../../tasks/index.ts";
import { FleetStore, interruptOpenRuns } from "../fleet/index.ts";
import { HookStore } from "../hooks/index.ts";
import { ScheduleStore } from "../schedules/index.ts";

const CAUSE = "It was running when this backup was made, and a backup holds no process.";

/** What a hook needs in order to run at all. */
const PLAIN_VARIABLES = /^(PATH|HOME|USER|LOGNAME|SHELL|LANG|TMPDIR)$/;

/** What is in them belongs to the original alone. */
const EMPTIED_TABLES = [
  "runs",
  "effects",
  "preparations",
  "deferred_clean_ups",
  "landings",
  "web_links",
  "web_devices",
  "web_push_keys",
];

function stopTasks(services: Services, copy: Records): void {
  transact({ ...services, records: copy, notifier: new ChangeNotifier(), reportObservers: [] }, (transaction) => {
    const tasks = copy.tasks.list({});
    // A session's files are the agent's, and the original may still write to them. Queues are held before any task is
    // lost, as a child's loss would otherwise wake its parent.
    for (const { id } of tasks) transaction.update(id, { session: null, lingeringRuns: [], queueHeld: true });
    for (const { id, landing, pullRequest } of tasks) {
      if (landing?.status === "running") transaction.update(id, { landing: undefined });
      if (pullRequest) transaction.update(id, { pullRequest: { ...pullRequest, isFollowed: false } });
      transaction.apply(id, (change) => interrupt(change, CAUSE));
      copy.history.forgetSessions(id);
      copy.history.endUnfinishedTurns(id, CAUSE);
    }
  });
}

function dropEnvironments(copy: Records): void {
  for (const { id } of copy.tasks.listOpen()) copy.tasks.updateInputs(id, { environment: null });
  const fleet = new FleetStore(copy.database);
  for (const { id } of fleet.all()) fleet.saveEnvironment(id, {});
  const hooks = new HookStore(copy.database);
  for (const hook of hooks.all()) {
    const variables = Object.entries(hooks.environmentOf(hook.id));
    hooks.save(hook, Object.fromEntries(variables.filter(([name]) => PLAIN_VARIABLES.test(name))));
  }
}

export function bringToRest(services: Services, copy: Records): void {
  const { database } = copy;
  stopTasks(services, copy);
  interruptOpenRuns(new FleetStore(database), CAUSE);
  new ScheduleStore(database).switchAllOff();
  new HookStore(database).dropWaitingRuns();
  for (const table of EMPTIED_TABLES) database.run(`DELETE FROM ${table}`);
  dropEnvironments(copy);
}
