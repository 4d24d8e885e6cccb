import type { TaskEvent, Topic, TopicEvent } from "../contract/events.ts";
import { ANY_SUBJECT, ChangeNotifier } from "../helpers/concurrency.ts";
import { eventOf, type Services } from "../tasks/index.ts";

const PAGE = 100;

export interface EventReader {
  /** The next page is read only once this has settled. */
  tasks(changes: { cursor: number; event: TaskEvent }[]): Promise<unknown>;
  topic(event: TopicEvent): void;
}

export class Events {
  /** Announces each group of operations whose answers have changed. */
  readonly topics = new ChangeNotifier<Topic>();

  constructor(private readonly services: Services) {}

  get cursor(): number {
    return this.services.records.tasks.lastChange();
  }

  /** Tasks are read from the store, so a reader that lags or reconnects misses none and costs no memory. */
  async follow(after: number, reader: EventReader, signal: AbortSignal): Promise<void> {
    const { notifier, records } = this.services;
    const stopListening = this.topics.listen((topic) => reader.topic({ topic }));
    try {
      for (let sent = after; !signal.aborted; ) {
        await notifier.until([ANY_SUBJECT], () => this.cursor > sent, { signal });
        const changes = records.tasks
          .changesAfter(sent, PAGE)
          .map(({ cursor, taskId }) => ({ cursor, event: eventOf(this.services, taskId) }));
        sent = changes.at(-1)?.cursor ?? sent;
        await reader.tasks(changes);
      }
    } finally {
      stopListening();
    }
  }
}
