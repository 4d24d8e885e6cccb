// What confines a workspace's programs, and guards those that Cockpit runs for it outside.
import { mkdirSync } from "node:fs";
import { rmdir } from "node:fs/promises";
import { delimiter, isAbsolute, join } from "node:path";
import type { HomePaths } from "../../contract/home.ts";
import type { Said } from "../../contract/sentences/said.ts";
import { type Workspace, type WritableFolder, writableFoldersOf } from "../../core/workspace/workspace.ts";
import { canonical } from "../../git/folders.ts";
import { GUARD_VARIABLE, withGuard } from "../../git/git.ts";
import { deleteFolder } from "../../git/remove-worktree.ts";
import { type Environment, overridden, UMASK_VARIABLE } from "../../helpers/environment.ts";
import { isInside, writeWhole } from "../../helpers/files.ts";
import type { Settings } from "../../settings/settings.ts";

const HOSTS_FILE = "hosts.json";

export const sandboxFolderOf = ({ sandboxes }: HomePaths, ownerId: string): string => join(sandboxes, ownerId);

export const temporaryFolderOf = (paths: HomePaths, ownerId: string): string =>
  join(sandboxFolderOf(paths, ownerId), "tmp");

export const hostsFileOf = (paths: HomePaths, ownerId: string): string =>
  join(sandboxFolderOf(paths, ownerId), HOSTS_FILE);

/** Keepers read this at each connection, so a change needs no restart and no daemon. */
export function publishHosts(paths: HomePaths, ownerId: string, hosts: string[]): void {
  const folder = sandboxFolderOf(paths, ownerId);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeWhole(folder, HOSTS_FILE, JSON.stringify(hosts));
}

/** For a closed task. Its agent's folder stays, as it may hold the only copy of a session. Returns any warning. */
export const discardTemporaryFiles = (paths: HomePaths, ownerId: string): Promise<Said | undefined> =>
  deleteFolder(temporaryFolderOf(paths, ownerId));

/** Returns any warning. */
export async function discardSandbox(paths: HomePaths, ownerId: string): Promise<Said | undefined> {
  await rmdir(join(paths.media, ownerId)).catch(() => {});
  return deleteFolder(sandboxFolderOf(paths, ownerId));
}

/** All that a script needs in order to run in a sandbox. It may be stored, and outlive its task. */
export interface Confinement {
  /** The workspace, or a Fleet run that has none. */
  ownerId: string;
  folders: WritableFolder[];
  shownFolders?: string[];
  hosts: string[];
}

export function confinementOf(workspace: Workspace): Confinement | undefined {
  if (!workspace.sandbox) return undefined;
  const { shownFolders, allowedHosts: hosts } = workspace.sandbox;
  return { ownerId: workspace.id, folders: writableFoldersOf(workspace), shownFolders, hosts };
}

/** Adds the hosts of the settings, as they are when the process starts. */
export const withCommonHosts = (
  { settings }: { settings: Settings },
  confinement: Confinement | undefined,
): Confinement | undefined =>
  confinement && { ...confinement, hosts: [...confinement.hosts, ...settings.getOrDefault("sandbox.allowedHosts")] };

const WHOLE_PATH_VARIABLE = "COCKPIT_SANDBOX_PATH";

/** Guards git, and takes off PATH each folder, such as node_modules/.bin, where the agent could leave a program. */
export function guardedIn(folders: WritableFolder[], environment: Environment): Environment {
  const { PATH = "", [WHOLE_PATH_VARIABLE]: whole = PATH } = environment;
  const isSafe = (entry: string): boolean =>
    isAbsolute(entry) && !folders.some(({ path }) => isInside(entry, path) || isInside(canonical(entry), path));
  // An empty PATH would mean the current folder.
  const safe = PATH.split(delimiter).filter(isSafe).join(delimiter) || "/usr/bin:/bin";
  return withGuard({ ...environment, PATH: safe, [WHOLE_PATH_VARIABLE]: whole }, folders);
}

export const guardedFor = (workspace: Workspace, environment: Environment): Environment =>
  workspace.sandbox ? guardedIn(writableFoldersOf(workspace), environment) : environment;

/** For the inside, which needs no guard. */
export const unguarded = (environment: Environment): Environment =>
  overridden(environment, {
    PATH: environment[WHOLE_PATH_VARIABLE] ?? environment.PATH ?? null,
    [WHOLE_PATH_VARIABLE]: null,
    [GUARD_VARIABLE]: null,
  });

/** Enough to find git and its configuration, and no secret. */
export const gitEnvironmentOf = (environment: Environment): Environment =>
  Object.fromEntries(
    Object.entries(environment).filter(
      ([name]) =>
        /^(PATH|HOME|XDG_CONFIG_HOME|GIT_CONFIG_GLOBAL)$/.test(name) || [GUARD_VARIABLE, UMASK_VARIABLE].includes(name),
    ),
  );
