// How many hooks led to an event. The count travels with what a hook's own `cockpit` commands do.
import type { Call, Once } from "../../contract/handler.ts";
import { TASK_ID_VARIABLE } from "../../contract/home.ts";
import type { HookRun } from "../../contract/operations/hooks.ts";
import type { Report } from "../../contract/views.ts";
import type { Environment } from "../../helpers/environment.ts";
import { findTask, type Records, type Services, type TaskHandlers } from "../../tasks/index.ts";

export const DEEPEST_CHAIN = 5;

const DEPTH_VARIABLE = "COCKPIT_HOOK_DEPTH";

/** A task or Fleet run that the hook starts inherits the first. The second names no task, and comes with each call. */
export const depthVariables = ({ depth }: HookRun): Environment => ({
  [DEPTH_VARIABLE]: String(depth + 1),
  [TASK_ID_VARIABLE]: `hook:${depth + 1}`,
});

export const depthIn = (environment: Environment | null): number => Number(environment?.[DEPTH_VARIABLE]) || 0;

const depthOfCall = ({ claimedCaller = "" }: Call): number => Number(/^hook:(\d+)$/.exec(claimedCaller)?.[1] ?? 0);

const messageKey = (messageId: string): string => `hook-depth:${messageId}`;
const reportKey = (taskId: string, seq: number): string => `hook-depth:${taskId}:${seq}`;

export function depthOfTask({ tasks, receipts }: Records, taskId: string, report: Report | null): number {
  const keys = report ? [reportKey(taskId, report.seq), ...report.messageIds.map(messageKey)] : [];
  const noted = keys.map((key) => receipts.find<number>(key)?.result ?? 0);
  return Math.max(depthIn(tasks.inputs(taskId).environment), ...noted);
}

/** The same call, whose change is made through `around`, inside its transaction. */
function withChangeWrapped(call: Call, around: <Result>(change: () => Result) => Result): Call {
  const wrap = (plain: Once): Once => ({
    once: (change) => plain.once(() => around(change)),
    onceSlowly: (work) => plain.onceSlowly((commit) => work((change) => commit(() => around(change)))),
  });
  return { ...call, ...wrap(call), keyed: (key) => wrap(call.keyed(key)) };
}

/** A message may wait in the queue behind other turns, so it is followed by its id. */
type Cause = "ofOwnTurn" | "ofNextReport";

/** The operations that lead to a report of an existing task, each noting the depth of a hook that calls it. */
export function countingHooks(services: Services, tasks: TaskHandlers): Partial<TaskHandlers> {
  const { receipts } = services.records;
  const noting =
    <Input extends { taskId: string }, Output>(handler: (input: Input, call: Call) => Output, cause: Cause) =>
    (input: Input, call: Call): Output => {
      const depth = depthOfCall(call);
      function noted<Result>(change: () => Result): Result {
        // Before the change, which may itself make that report.
        const { id, latestReportSeq } = findTask(services, input.taskId);
        if (cause === "ofNextReport") receipts.save(reportKey(id, latestReportSeq + 1), depth);
        const result = change();
        if (cause === "ofOwnTurn") receipts.save(messageKey((result as { messageId: string }).messageId), depth);
        return result;
      }
      return handler(input, depth > 0 ? withChangeWrapped(call, noted) : call);
    };
  return {
    "task.send": noting(tasks["task.send"], "ofOwnTurn"),
    "task.compact": noting(tasks["task.compact"], "ofNextReport"),
    "task.goal.start": noting(tasks["task.goal.start"], "ofNextReport"),
    "task.clear": noting(tasks["task.clear"], "ofNextReport"),
    "task.resume": noting(tasks["task.resume"], "ofNextReport"),
    "task.retry-start": noting(tasks["task.retry-start"], "ofNextReport"),
    "task.reconnect": noting(tasks["task.reconnect"], "ofNextReport"),
  };
}
