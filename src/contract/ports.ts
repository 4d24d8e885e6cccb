/** The first of a worktree's ports. */
export const PORT_VARIABLE = "COCKPIT_PORT";

export const urlOfPort = (port: number): string => `http://localhost:${port}`;
