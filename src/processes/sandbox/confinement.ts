// What confines a workspace's programs, and guards those that Cockpit runs for it outside.

import { delimiter, isAbsolute } from "node:path";
import { type WritableFolder, writableFoldersOf } from "../../core/workspace/sandbox.ts";
import type { Workspace } from "../../core/workspace/workspace.ts";
import { canonical } from "../../git/folders.ts";
import { GUARD_VARIABLE, withGuard } from "../../git/git.ts";
import { type Environment, overridden, UMASK_VARIABLE } from "../../helpers/environment.ts";
import { isInside } from "../../helpers/files.ts";
import type { Settings } from "../../settings/settings.ts";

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
