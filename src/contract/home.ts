import type { Environment } from "../helpers/environment.ts";
import { absolutePath } from "../helpers/paths.ts";

/** Says how many hooks led to a process, so that a chain of hooks can be cut. */
export const HOOK_DEPTH_VARIABLE = "COCKPIT_HOOK_DEPTH";

export const hookDepthIn = (environment: Partial<Environment> | null): number =>
  Number(environment?.[HOOK_DEPTH_VARIABLE]) || 0;

export const cockpitHome = (): string => absolutePath(process.env.COCKPIT_HOME || "~/.cockpit");

const entries = {
  socket: "daemon.sock",
  lock: "daemon.lock",
  log: "daemon.log",
  stopped: "daemon.stopped",
  reserve: "reserve",
  runtime: "cli-runtime.json",
  database: "cockpit.db",
  settings: "settings.json",
  bin: "bin",
  runs: "runs",
  frames: "frames",
  scripts: "scripts",
  landings: "landings",
  media: "media",
  appUploads: "app-uploads",
  worktrees: "worktrees",
  checkpoints: "checkpoints",
  projects: "projects",
  accounts: "accounts",
  openCode: "opencode",
  sandboxes: "sandboxes",
} as const;

export type HomePaths = Record<keyof typeof entries | "root", string>;

export function pathsIn(root: string): HomePaths {
  const paths = Object.entries(entries).map(([name, entry]) => [name, `${root}/${entry}`]);
  return { root, ...Object.fromEntries(paths) } as HomePaths;
}
