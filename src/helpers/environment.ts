export type Environment = Record<string, string>;

/** Changes to an environment. Null removes a variable. */
export type Overrides = Record<string, string | null>;

export const overridden = (environment: Environment, overrides: Overrides): Environment =>
  Object.fromEntries(
    Object.entries({ ...environment, ...overrides }).filter((entry): entry is [string, string] => entry[1] !== null),
  );

/** Marks every process of a run. The daemon and keepers carry it too, with a value that is no run's. */
export const MARK_VARIABLE = "COCKPIT_RUN_MARK";
export const SUPERVISOR_MARK = "supervisor";

/** Lists the paths in a stored environment that existed at first. Most PATHs also name folders that never did. */
export const SEEN_PATHS_VARIABLE = "COCKPIT_SEEN_PATHS";

export const SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin";

export const withSystemFolders = (path = SYSTEM_PATH): string =>
  [...new Set(`${path}:${SYSTEM_PATH}`.split(":"))].join(":");
