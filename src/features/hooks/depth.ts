// How many hooks led to an event. The count travels with what a hook's own `cockpit` commands do.
import type { Origin } from "../../contract/handler.ts";
import { HOOK_DEPTH_VARIABLE, hookDepthIn } from "../../contract/home.ts";
import type { HookRun } from "../../contract/operations/hooks.ts";
import type { Report } from "../../contract/views.ts";
import type { Environment } from "../../helpers/environment.ts";
import type { Cause, Records } from "../../tasks/index.ts";

export const DEEPEST_CHAIN = 5;

/** The hook's `cockpit` commands send it with each call, and a task or Fleet run that the hook starts inherits it. */
export const depthVariables = ({ depth }: HookRun): Environment => ({ [HOOK_DEPTH_VARIABLE]: String(depth + 1) });

const messageKey = (messageId: string): string => `hook-depth:${messageId}`;
const reportKey = (taskId: string, seq: number): string => `hook-depth:${taskId}:${seq}`;

export function depthOfTask({ tasks, receipts }: Records, taskId: string, report: Report | null): number {
  const keys = report ? [reportKey(taskId, report.seq), ...report.messageIds.map(messageKey)] : [];
  const noted = keys.map((key) => receipts.find<number>(key)?.result ?? 0);
  return Math.max(hookDepthIn(tasks.inputs(taskId).environment), ...noted);
}

/** Notes the depth of a hook that sets an existing task to work, for the report that will follow. */
export function noteDepth({ receipts }: Records, origin: Origin, cause: Cause): void {
  if (origin.kind !== "hook") return;
  const key = "messageId" in cause ? messageKey(cause.messageId) : reportKey(cause.taskId, cause.reportSeq);
  receipts.save(key, origin.depth);
}
