import type { TaskId } from "../../core/task/task.ts";

/** A call that answers sooner has not waited for anything, and frees no slot. */
const GRACE_MS = 200;

/** The tasks that are blocked in a call to Cockpit. A client repeats its call after a restart, so none is stored. */
export class WaitingCalls {
  private readonly open = new Set<{ taskId: TaskId }>();

  constructor(private readonly onWaiting: () => void) {}

  has(taskId: TaskId): boolean {
    return [...this.open].some((call) => call.taskId === taskId);
  }

  async during<Result>(taskId: TaskId, answer: Result | Promise<Result>): Promise<Result> {
    const call = { taskId };
    const grace = setTimeout(() => {
      this.open.add(call);
      this.onWaiting();
    }, GRACE_MS);
    try {
      return await answer;
    } finally {
      clearTimeout(grace);
      this.open.delete(call);
    }
  }
}
