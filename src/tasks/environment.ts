import { callingTask, type Requester } from "../contract/handler.ts";
import { TASK_ID_VARIABLE } from "../contract/variables.ts";
import type { Task } from "../core/task/task.ts";
import { type Environment, MARK_VARIABLE } from "../helpers/environment.ts";
import { isInside } from "../helpers/files.ts";
import { withoutStalePaths } from "../processes/environment.ts";
import { guardedFor } from "../processes/sandbox/confinement.ts";
import { homeVariables } from "../processes/script.ts";
import { portVariables } from "../workspaces/leases.ts";
import type { Context } from "./context.ts";

/** What an enclosing agent sets for its own session. The user's settings for that agent are not among them. */
const SESSION_MARKERS = new RegExp(
  `^(${[
    TASK_ID_VARIABLE,
    MARK_VARIABLE,
    "AI_AGENT",
    "CLAUDECODE",
    "CLAUDE_(PID|PROJECT_DIR|ENV_FILE|EFFORT|AGENT_SDK_VERSION)",
    "CLAUDE_CODE_(ENTRYPOINT|EXECPATH|SSE_PORT|SESSION_(ID|ATTENDED)|CHILD_SESSION|MESSAGING_\\w+)",
    "CLAUDE_CODE_(EMIT_SESSION_STATE_EVENTS|ENABLE_TODO_TOOLS|PERSONS_COREDUMP_FILTER|CHILD_NOTES_DIR|STARTER_\\w+)",
    "CODEX_(TOOL_CALL_ID|APPLY_PATCH_\\w+)",
    "CODEX_(THREAD_ID|TURN_ID|SESSION_ID|CI|VERSION|SANDBOX\\w*|MANAGED_\\w+|PERMISSION_PROFILE|INTERNAL_\\w+)",
    "CURSOR_(AGENT|TRACE_ID)",
    "GEMINI_CLI",
    "OPENCODE(_PID)?",
  ].join("|")})$`,
);

/** What a new task starts with: its calling task's own start, or else the command's environment. */
export async function startingEnvironment({ records }: Context, requester: Requester): Promise<Environment> {
  const caller = callingTask(requester);
  const inherited = caller && records.tasks.inputs(caller).environment;
  if (inherited) return withoutStalePaths(inherited);
  const variables = Object.entries(await requester.environment());
  return withoutStalePaths(Object.fromEntries(variables.filter(([name]) => !SESSION_MARKERS.test(name))));
}

/** The task's own environment. A completed task no longer has one, and gets the requester's. */
export async function environmentOf(context: Context, task: Task, requester: Requester): Promise<Environment> {
  const own = context.records.tasks.inputs(task.id).environment;
  const present = (): Promise<Environment> => startingEnvironment(context, requester);
  return guardedFor(task.workspace, await (own ? withoutStalePaths(own, present) : present()));
}

/** Who calls, and which ports are its own. */
export const taskVariables = ({ id, workspace }: Task): Environment => ({
  [TASK_ID_VARIABLE]: id,
  ...portVariables(workspace),
});

export const cockpitVariables = ({ paths }: Context, task: Task, environment: Environment): Environment => ({
  ...homeVariables(paths, environment),
  ...taskVariables(task),
});

/** The project's other folders. A worktree's task is not given the checkout that it was set apart from. */
export function otherFoldersOf(
  { projects }: Context,
  { projectId, workspace }: Pick<Task, "projectId" | "workspace">,
): string[] {
  const isOwn = (folder: string): boolean =>
    folder === workspace.directory ||
    (workspace.kind === "worktree" && isInside(folder, workspace.worktree.repository));
  return (projects.withId(projectId)?.folders ?? []).filter((folder) => !isOwn(folder));
}
