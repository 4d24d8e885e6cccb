// Makes the copy of a database one that holds no credential, and from which a daemon starts nothing by itself.

import { interrupt } from "../../core/task/failures.ts";
import type { Task } from "../../core/task/task.ts";
import { ChangeNotifier, type Records, type Services, type Transaction, transact } from "../../tasks/index.ts";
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

async function stopTasks(services: Services, copy: Records, signal: AbortSignal): Promise<void> {
  const context = { ...services, records: copy, notifier: new ChangeNotifier(), reportObservers: [] };
  function changeEach(tasks: Task[], change: (transaction: Transaction, task: Task) => void): void {
    transact(context, (transaction) => {
      for (const task of tasks) change(transaction, task);
    });
  }
  // Queues are held before any task is lost, as a child's loss would otherwise wake its parent.
  for await (const page of copy.tasks.pages(signal)) changeEach(page, detach);
  // These go in one commit, so that no waiting turn takes the place of one that is lost.
  changeEach(copy.tasks.list({ statuses: ["running"] }), stop);
  for await (const page of copy.tasks.pages(signal)) changeEach(page, stop);
}

/** A session's files are the agent's, and the original may still write to them. */
function detach(transaction: Transaction, { id, landing, pullRequest }: Task): void {
  transaction.update(id, { session: null, lingeringRuns: [], queueHeld: true });
  if (landing?.status === "running") transaction.update(id, { landing: undefined });
  if (pullRequest) transaction.update(id, { pullRequest: { ...pullRequest, isFollowed: false } });
}

function stop(transaction: Transaction, { id, phase, process }: Task): void {
  const { tasks, history } = transaction.context.records;
  if (phase.kind !== "completed" || process.kind !== "gone") {
    transaction.apply(id, (change) => interrupt(change, CAUSE));
    tasks.updateInputs(id, { environment: null });
  }
  history.forgetSessions(id);
  history.endUnfinishedTurns(id, CAUSE);
}

function dropEnvironments(copy: Records): void {
  const fleet = new FleetStore(copy.database);
  for (const { id } of fleet.all()) fleet.saveEnvironment(id, {});
  const hooks = new HookStore(copy.database);
  for (const hook of hooks.all()) {
    const variables = Object.entries(hooks.environmentOf(hook.id));
    hooks.save(hook, Object.fromEntries(variables.filter(([name]) => PLAIN_VARIABLES.test(name))));
  }
}

export async function bringToRest(services: Services, copy: Records, signal: AbortSignal): Promise<void> {
  const { database } = copy;
  await stopTasks(services, copy, signal);
  interruptOpenRuns(new FleetStore(database), CAUSE);
  new ScheduleStore(database).switchAllOff();
  new HookStore(database).dropWaitingRuns();
  for (const table of EMPTIED_TABLES) database.run(`DELETE FROM ${table}`);
  dropEnvironments(copy);
}
