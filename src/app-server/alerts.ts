// Notices when something begins to need a person.
import { type Alert, attentionOf } from "../contract/attention.ts";
import type { Output } from "../contract/operations/index.ts";
import { firstCharacters } from "../contract/text.ts";
import { snapshotOf } from "../core/state.ts";
import type { Dispatch } from "../daemon/dispatch.ts";
import type { Events } from "../daemon/events.ts";
import type { Services } from "../tasks/index.ts";

const TITLE_CHARACTERS = 120;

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
      const kind = task?.latestReportSeq === seq && attentionOf(snapshotOf(task));
      if (task && kind) raise({ kind, title: task.name, taskId: id, tag: id });
    }),
  );

  const read = async <Name extends "ask.list" | "display.list">(name: Name): Promise<Output<Name>> =>
    (await dispatch({ name, input: {}, context: {} }, new AbortController().signal)).data as Output<Name>;
  const alertOf = (kind: Alert["kind"], tag: string, taskId: string | null, text: string): Alert => ({
    kind,
    tag,
    taskId,
    title: firstCharacters(text, TITLE_CHARACTERS),
  });
  const sources: Record<string, () => Promise<Alert[]>> = {
    ask: async () =>
      (await read("ask.list")).asks.map(({ id, taskId, summary }) => alertOf("ask", id, taskId, summary)),
    display: async () =>
      (await read("display.list")).displays.map(({ id, title, text }) => alertOf("notice", id, null, title ?? text)),
  };
  for (const [topic, present] of Object.entries(sources)) {
    let known = await present();
    events.topics.listen(async () => {
      const now = await present();
      for (const alert of now) if (!known.some(({ tag }) => tag === alert.tag)) raise(alert);
      known = now;
    }, topic);
  }
}
