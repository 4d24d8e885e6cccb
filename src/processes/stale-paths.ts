// A stored environment names folders and sockets that an upgrade or a new login may have taken away since.
import { existsSync } from "node:fs";
import { delimiter, isAbsolute } from "node:path";
import { GUARD_VARIABLE } from "../git/git-guard.ts";
import { type Environment, overridden, SEEN_PATHS_VARIABLE } from "../helpers/environment.ts";
import { recentLoginEnvironment } from "./login-environment.ts";

const PATH_VARIABLES = [
  "SHELL",
  "TMPDIR",
  "SSH_AUTH_SOCK",
  "XAUTHORITY",
  "XDG_RUNTIME_DIR",
  "SSL_CERT_FILE",
  "NODE_EXTRA_CA_CERTS",
];

const foldersOf = (list: string | undefined): string[] => list?.split(delimiter) ?? [];

function withPathsNoted(environment: Environment): Environment {
  const paths = [...foldersOf(environment.PATH), ...PATH_VARIABLES.flatMap((name) => environment[name] ?? [])];
  const seen = paths.filter((path) => isAbsolute(path) && existsSync(path));
  return { ...environment, [SEEN_PATHS_VARIABLE]: seen.join(delimiter) };
}

/** The folders that are new in the present PATH take the place of the first one that is gone. */
function mendedPath(stored: string[], present: string[], gone: string[]): string {
  const added = present.filter((folder) => !stored.includes(folder));
  const mended = stored.flatMap((folder) => (gone.includes(folder) ? added : folder));
  return [...new Set(mended)].join(delimiter);
}

/**
 * Replaces what is gone with what the user has now, and leaves the rest alone. An environment that is seen for the
 * first time has its paths noted.
 */
export async function withoutStalePaths(
  stored: Environment,
  present: () => Promise<Environment> = recentLoginEnvironment,
): Promise<Environment> {
  // A sandboxed task's PATH was checked for folders that its agent can write.
  if (GUARD_VARIABLE in stored) return stored;
  if (!(SEEN_PATHS_VARIABLE in stored)) return withPathsNoted(stored);
  const gone = foldersOf(stored[SEEN_PATHS_VARIABLE]).filter((path) => path && !existsSync(path));
  if (gone.length === 0) return stored;
  const now = await present().catch((): Environment => ({}));
  const stale = PATH_VARIABLES.filter((name) => gone.includes(stored[name] ?? ""));
  return withPathsNoted(
    overridden(stored, {
      ...Object.fromEntries(stale.map((name) => [name, now[name] ?? null])),
      PATH: mendedPath(foldersOf(stored.PATH), foldersOf(now.PATH), gone) || null,
    }),
  );
}
