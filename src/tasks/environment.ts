import { delimiter } from "node:path";
import type { Call } from "../contract/handler.ts";
import { type HomePaths, TASK_ID_VARIABLE } from "../contract/home.ts";
import type { Task } from "../core/task.ts";
import { type Environment, MARK_VARIABLE } from "../helpers/environment.ts";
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
    "CLAUDE_CODE_(EMIT_SESSION_STATE_EVENTS|PERSONS_COREDUMP_FILTER|CHILD_NOTES_DIR|STARTER_\\w+)",
    "CODEX_(TOOL_CALL_ID|APPLY_PATCH_\\w+)",
    "CODEX_(THREAD_ID|TURN_ID|SESSION_ID|CI|VERSION|SANDBOX\\w*|MANAGED_\\w+|PERMISSION_PROFILE|INTERNAL_\\w+)",
    "CURSOR_(AGENT|TRACE_ID)",
    "GEMINI_CLI",
    "OPENCODE(_PID)?",
  ].join("|")})$`,
);

/** What a new task starts with: its calling task's own start, or else the command's environment. */
export async function startingEnvironment({ records }: Context, call: Call): Promise<Environment> {
  const inherited = call.caller && records.tasks.inputs(call.caller).environment;
  if (inherited) return inherited;
  return Object.fromEntries(Object.entries(await call.environment()).filter(([name]) => !SESSION_MARKERS.test(name)));
}

/** A completed task has none of its own any more. */
export const environmentOf = async (context: Context, task: Task, call: Call): Promise<Environment> =>
  context.records.tasks.inputs(task.id).environment ?? startingEnvironment(context, call);

/** What lets a program's `cockpit` commands reach this home. */
export const homeVariables = ({ bin, root }: HomePaths, environment: Environment): Environment => ({
  PATH: [bin, environment.PATH ?? "/usr/bin:/bin"].join(delimiter),
  COCKPIT_HOME: root,
});

/** The same for a task, whose commands also say who calls. */
export const cockpitVariables = ({ paths }: Context, task: Task, environment: Environment): Environment => ({
  ...homeVariables(paths, environment),
  [TASK_ID_VARIABLE]: task.id,
});
