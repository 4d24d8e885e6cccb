import { join, resolve } from "node:path";

export type Environment = Record<string, string>;

/** Says which task is calling. Existing scripts read this name. */
export const TASK_ID_VARIABLE = "AGI_COCKPIT_TASK_ID";

// Loaded only if need be, as most commands have HOME.
const homedir = (): string => process.env.HOME || require("node:os").homedir();

export const absolutePath = (path: string): string => resolve(path.replace(/^~(?=\/|$)/, homedir));

export const cockpitHome = (): string => absolutePath(process.env.COCKPIT_HOME || "~/.cockpit");

const entries = {
  socket: "daemon.sock",
  lock: "daemon.lock",
  log: "daemon.log",
  runtime: "cli-runtime.json",
  database: "cockpit.db",
  settings: "settings.json",
  bin: "bin",
  runs: "runs",
  media: "media",
  appUploads: "app-uploads",
  worktrees: "worktrees",
  projects: "projects",
  accounts: "accounts",
  openCode: "opencode",
} as const;

export type HomePaths = Record<keyof typeof entries | "root", string>;

export function pathsIn(root: string): HomePaths {
  const paths = Object.entries(entries).map(([name, entry]) => [name, `${root}/${entry}`]);
  return { root, ...Object.fromEntries(paths) } as HomePaths;
}

/** True for the folder itself too. Both paths must be resolved. */
export const isInside = (path: string, folder: string): boolean => `${path}/`.startsWith(join(folder, "/"));

/** A URL is left as it is, for the daemon to refuse by name. */
export const isUrl = (text: string): boolean => /^[a-z][a-z0-9+.-]*:\/\//i.test(text);

/** Changes to an environment. Null removes a variable. */
export type Overrides = Record<string, string | null>;

export const overridden = (environment: Environment, overrides: Overrides): Environment =>
  Object.fromEntries(
    Object.entries({ ...environment, ...overrides }).filter((entry): entry is [string, string] => entry[1] !== null),
  );
