/** Says which task is calling. Existing scripts read this name. */
export const TASK_ID_VARIABLE = "AGI_COCKPIT_TASK_ID";
