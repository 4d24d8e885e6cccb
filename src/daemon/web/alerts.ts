// Raises an alert when something starts to need a person.

import { type Alert, attentionOf, attentionOfAutorun, attentionOfRun, hasFailed } from "../../contract/attention.ts";
import type { Topic } from "../../contract/events.ts";
import type { Output } from "../../contract/operations/index.ts";
import { outcomeOfTask } from "../../core/outcome.ts";
import { snapshotOf } from "../../core/task/snapshot.ts";
import { isShell, type Task, type TaskId } from "../../core/task/task.ts";
import { firstCharacters } from "../../helpers/text.ts";
import type { Services } from "../../tasks/index.ts";
import type { Dispatch } from "../dispatch.ts";
import type { Events } from "../events.ts";

const TITLE_CHARACTERS = 120;
/** A busy Fleet changes many times a second. */
const GATHER_MS = 100;

function alertsOfTask(task: Task): Alert[] {
  const kind = attentionOf(snapshotOf(task));
  // A shell returns to its prompt after every typed line, which is not worth an alert.
  const isRoutine = kind === "prompt" && isShell(task) && !task.instruction.runsCommand;
  return kind && !isRoutine ? [{ kind, title: task.name, route: `task/${task.id}`, tag: task.id }] : [];
}

/** For each topic, a function that lists its current alerts. */
function sourcesFor(dispatch: Dispatch): Partial<Record<Topic, () => Promise<Alert[]>>> {
  const read = async <Name extends "ask.list" | "display.list" | "fleet.runs" | "autorun.list">(
    name: Name,
  ): Promise<Output<Name>> =>
    (await dispatch({ name, input: {}, context: {} }, new AbortController().signal)).data as Output<Name>;
  const inInbox = (kind: Alert["kind"], tag: string, text: string): Alert => ({
    kind,
    tag,
    route: "inbox",
    title: firstCharacters(text, TITLE_CHARACTERS),
  });
  return {
    ask: async () => (await read("ask.list")).asks.map(({ id, summary }) => inInbox("ask", id, summary)),
    display: async () =>
      (await read("display.list")).displays.map(({ id, title, text }) => inInbox("notice", id, title ?? text)),
    autorun: async () =>
      (await read("autorun.list")).autoruns.flatMap((autorun) => {
        const kind = attentionOfAutorun(autorun);
        return kind ? [inInbox(kind, autorun.id, autorun.name)] : [];
      }),
    fleet: async () =>
      (await read("fleet.runs")).runs.flatMap((run) => {
        const kind = attentionOfRun(run);
        return kind ? [{ kind, title: run.name, route: `fleet/${run.id}`, tag: run.id }] : [];
      }),
  };
}

/** These two come and go without a report. */
function holdUpOf(task: Task | undefined): Alert | undefined {
  if (!task || (!task.budget.reached && outcomeOfTask(task) !== "stalled")) return undefined;
  return alertsOfTask(task).find(({ kind }) => kind === "budget" || kind === "stalled");
}

function watchForHoldUps({ records: { tasks }, notifier }: Services, raise: (alert: Alert) => void): void {
  const known = new Map<TaskId, Alert["kind"]>();
  const changed = new Set<TaskId>();
  function look(ids: Iterable<TaskId>): Alert[] {
    return [...ids].flatMap((id) => {
      const [alert, before] = [holdUpOf(tasks.get(id)), known.get(id)];
      if (alert) known.set(id, alert.kind);
      else known.delete(id);
      return alert && alert.kind !== before ? [alert] : [];
    });
  }
  function raiseNew(): void {
    look(changed).forEach(raise);
    changed.clear();
  }
  look(tasks.listOpen().map(({ id }) => id));
  notifier.listen((taskId) => {
    if (changed.size === 0) setTimeout(raiseNew, GATHER_MS);
    changed.add(taskId);
  });
}

export async function watchForAlerts(
  services: Services,
  events: Events,
  dispatch: Dispatch,
  raise: (alert: Alert) => void,
): Promise<void> {
  const { database, tasks } = services.records;
  // Decide after the commit: by then a queued message may have started the next turn, and no alert is needed.
  services.reportObservers.push((_unit, { id }, { seq }) =>
    database.afterCommit(() => {
      const task = tasks.get(id);
      if (task?.reports.latestSeq === seq && !holdUpOf(task)) alertsOfTask(task).forEach(raise);
    }),
  );
  watchForHoldUps(services, raise);
  services.landingObservers.push((task) => {
    if (hasFailed(task.landing)) database.afterCommit(() => alertsOfTask(task).forEach(raise));
  });
  for (const [topic, present] of Object.entries(sourcesFor(dispatch))) {
    let known = await present();
    let isDue = false;
    async function raiseNew(): Promise<void> {
      isDue = false;
      const now = await present();
      now.filter((alert) => !known.some(({ tag, kind }) => tag === alert.tag && kind === alert.kind)).forEach(raise);
      known = now;
    }
    events.topics.listen(() => {
      if (!isDue) setTimeout(raiseNew, GATHER_MS);
      isDue = true;
    }, topic as Topic);
  }
}
