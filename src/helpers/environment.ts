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
