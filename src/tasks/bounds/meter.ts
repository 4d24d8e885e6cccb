import { isWorking } from "../../core/task/line.ts";
import type { Task, TaskId } from "../../core/task/task.ts";
import { transact } from "../commit/transaction.ts";
import type { Context } from "../context.ts";
import { charge } from "./budgets.ts";

const TICK_MS = 1000;

/** Counts the working time of tasks under a budget of minutes. Its clock stands still while the machine sleeps. */
export class Meter {
  /** When each was last charged. */
  private readonly running = new Map<TaskId, number>();
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly context: Context) {}

  attendTo(taskId: TaskId, task: Task | undefined): void {
    const isTimed = task?.budget.bounds?.includes("minutes") && isWorking(task);
    if (isTimed && !this.running.has(taskId)) this.running.set(taskId, performance.now());
    if (!isTimed && this.running.has(taskId)) {
      this.bill([taskId]);
      this.running.delete(taskId);
    }
    if (this.running.size > 0) {
      this.timer ??= setInterval(() => this.bill([...this.running.keys()]), TICK_MS);
    } else {
      clearInterval(this.timer);
      this.timer = undefined;
    }
  }

  private bill(taskIds: TaskId[]): void {
    const { waitingCalls, log } = this.context;
    const now = performance.now();
    const due = taskIds.map((id) => ({ id, minutes: (now - (this.running.get(id) ?? now)) / 60_000 }));
    for (const id of taskIds) this.running.set(id, now);
    try {
      transact(this.context, (transaction) => {
        // The time that a parent waits for its children is theirs, and is counted once.
        for (const { id, minutes } of due)
          if (transaction.peek(id) && !waitingCalls.has(id)) charge(transaction, id, { minutes });
      });
    } catch (error) {
      log.error("Could not count working time", error);
    }
  }
}
