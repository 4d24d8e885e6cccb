import type { Environment } from "./environment.ts";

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
