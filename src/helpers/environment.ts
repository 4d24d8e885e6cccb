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

/** A caller's umask travels in its environment, so that it is stored and inherited in the same way. */
export const UMASK_VARIABLE = "COCKPIT_UMASK";

export const withOwnUmask = (environment: Environment): Environment => ({
  ...environment,
  [UMASK_VARIABLE]: process.umask().toString(8),
});

/** The owner's own rights are never masked, as Cockpit must be able to read what it writes. */
export function umaskIn(environment: Environment): number | undefined {
  const text = environment[UMASK_VARIABLE] ?? "";
  return /^[0-7]{1,4}$/.test(text) ? Number.parseInt(text, 8) & 0o077 : undefined;
}

/** A process that `start` spawns inherits the environment's umask. */
export function underUmaskOf<Result>(environment: Environment, start: () => Result): Result {
  const mask = umaskIn(environment);
  if (mask === undefined) return start();
  const own = process.umask(mask);
  try {
    return start();
  } finally {
    process.umask(own);
  }
}

/** For tools such as `du` and `rm`: the system's own copies first, and complaints in English. */
export const SYSTEM_TOOLS: Environment = { PATH: `/usr/bin:/bin:${process.env.PATH}`, LC_ALL: "C" };
