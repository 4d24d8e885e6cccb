// What Cockpit tells a task's programs through their environment.

/** Says which task is calling. Existing scripts read this name. */
export const TASK_ID_VARIABLE = "AGI_COCKPIT_TASK_ID";

/** The first of a worktree's ports. */
export const PORT_VARIABLE = "COCKPIT_PORT";

export const urlOfPort = (port: number): string => `http://localhost:${port}`;
