// Notices when something begins to need a person.

import { type Alert, attentionOf, attentionOfRun } from "../../contract/attention.ts";
import type { Topic } from "../../contract/events.ts";
import type { Output } from "../../contract/operations/index.ts";
import { snapshotOf } from "../../core/snapshot.ts";
import { isShell, type Task } from "../../core/task.ts";
import { firstCharacters } from "../../helpers/text.ts";
import type { Services } from "../../tasks/index.ts";
import type { Dispatch } from "../dispatch.ts";
import type { Events } from "../events.ts";

const TITLE_CHARACTERS = 120;
/** A busy Fleet changes many times a second. */
const GATHER_MS = 100;

function alertsOfTask(task: Task): Alert[] {
  const kind = attentionOf(snapshotOf(task));
  // A shell is back at its prompt after every line that is typed into it.
  const isRoutine = kind === "prompt" && isShell(task) && !task.runsCommand;
  return kind && !isRoutine ? [{ kind, title: task.name, route: `task/${task.id}`, tag: task.id }] : [];
}

/** For each topic, all of its alerts that stand now. */
function sourcesFor(dispatch: Dispatch): Partial<Record<Topic, () => Promise<Alert[]>>> {
  const read = async <Name extends "ask.list" | "display.list" | "fleet.runs">(name: Name): Promise<Output<Name>> =>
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
    fleet: async () =>
      (await read("fleet.runs")).runs.flatMap((run) => {
        const kind = attentionOfRun(run);
        return kind ? [{ kind, title: run.name, route: `fleet/${run.id}`, tag: run.id }] : [];
      }),
  };
}

export async function watchForAlerts(
  services: Services,
  events: Events,
  dispatch: Dispatch,
  raise: (alert: Alert) => void,
): Promise<void> {
  const { database, tasks } = services.records;
  // Judged after the commit, when a queued message may already have begun the next turn.
  services.reportObservers.push((_unit, { id }, { seq }) =>
    database.afterCommit(() => {
      const task = tasks.get(id);
      if (task?.latestReportSeq === seq) alertsOfTask(task).forEach(raise);
    }),
  );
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
