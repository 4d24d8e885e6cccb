// How many hooks led to an event. The count travels with what a hook's own `cockpit` commands do.
import { type Environment, TASK_ID_VARIABLE } from "../contract/home.ts";
import type { HookRun } from "../contract/operations/hooks.ts";
import type { Report } from "../contract/views.ts";
import type { Records } from "../tasks/index.ts";

export const DEEPEST_CHAIN = 5;

const DEPTH_VARIABLE = "COCKPIT_HOOK_DEPTH";

/**
 * A task or Fleet run that the hook starts inherits the first variable. The second names no task, so the hook
 * calls as the user, but it is part of the key under which each of its changes is stored.
 */
export const depthVariables = ({ depth, taskId }: HookRun): Environment => ({
  [DEPTH_VARIABLE]: String(depth + 1),
  [TASK_ID_VARIABLE]: `hook:${taskId ?? "none"}:${depth + 1}`,
});

export const depthIn = (environment: Environment | null): number => Number(environment?.[DEPTH_VARIABLE]) || 0;

/** The keys of the calls by which hooks began this report's turn, or started its task again. */
function callsBehind({ database, reports }: Records, { taskId, seq, messageIds }: Report): string[] {
  const since = Date.parse(reports.get(taskId, seq - 1)?.createdAt ?? "") || 0;
  const callsOf = (operation: string, caller: string, condition: string, value: string | number): string[] =>
    database.column<string>(
      `SELECT key FROM receipts WHERE key > ? AND key < ? AND ${condition}`,
      ...[`${operation}/${caller}:`, `${operation}/${caller};`, value],
    );
  return [
    ...messageIds.flatMap((id) => callsOf("task.send", "hook", "instr(result, ?)", id)),
    ...["resume", "retry-start", "reconnect", "goal.start", "compact", "clear"].flatMap((verb) =>
      callsOf(`task.${verb}`, `hook:${taskId}`, "created_at >= ?", since),
    ),
  ];
}

export function depthOfTask(records: Records, taskId: string, report: Report | null): number {
  const depths = report ? callsBehind(records, report).map((key) => Number(/:(\d+)\//.exec(key)?.[1] ?? 0)) : [];
  return Math.max(depthIn(records.tasks.inputs(taskId).environment), ...depths);
}
