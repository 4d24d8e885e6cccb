import { LONGEST_TIMER_MS } from "../../contract/limits.ts";
import type { TaskId } from "../../core/task.ts";

type Listener = (taskId: TaskId) => void;

export const EVERY_TASK = "*";

export interface WaitLimits {
  signal: AbortSignal;
  seconds?: number;
}

/** Tells waiters that a task has changed. They read what changed from the store. */
export class ChangeNotifier {
  private readonly listeners = new Map<string, Set<Listener>>();

  announce(taskId: TaskId): void {
    for (const topic of [taskId, EVERY_TASK]) {
      for (const listener of [...(this.listeners.get(topic) ?? [])]) listener(taskId);
    }
  }

  /** Returns the function that stops listening. */
  listen(listener: Listener, topic: TaskId = EVERY_TASK): () => void {
    const listeners = this.listeners.get(topic) ?? new Set();
    this.listeners.set(topic, listeners.add(listener));
    return () => {
      listeners.delete(listener);
      if (listeners.size === 0) this.listeners.delete(topic);
    };
  }

  /** Looks now and after each change, until `look` finds something. Undefined means that the time ran out. */
  until<Found>(
    taskIds: TaskId[],
    look: () => Found | undefined | false,
    limits: WaitLimits,
  ): Promise<Found | undefined> {
    const { signal, seconds = Number.POSITIVE_INFINITY } = limits;
    const cleanUps: (() => void)[] = [];
    return new Promise<Found | undefined>((resolve, reject) => {
      const check = (): void => {
        try {
          const found = look();
          if (found) resolve(found);
          else signal.throwIfAborted();
        } catch (error) {
          reject(error);
        }
      };
      const timer = setTimeout(resolve, Math.min(seconds * 1000, LONGEST_TIMER_MS), undefined);
      signal.addEventListener("abort", check);
      cleanUps.push(
        () => clearTimeout(timer),
        () => signal.removeEventListener("abort", check),
        ...taskIds.map((taskId) => this.listen(check, taskId)),
      );
      check();
    }).finally(() => {
      for (const cleanUp of cleanUps) cleanUp();
    });
  }
}
