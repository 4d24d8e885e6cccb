// Puts a keeper's launch in a sandbox.

import { existsSync, mkdirSync } from "node:fs";
import { delimiter, join, relative } from "node:path";
import { DOOR_FILE } from "../../contract/door.ts";
import type { HomePaths } from "../../contract/home.ts";
import { launcherIn } from "../../contract/launcher.ts";
import { canonical, isFolder } from "../../git/folders.ts";
import type { Environment } from "../../helpers/environment.ts";
import type { Door, Launch } from "../../keeper/wire.ts";
import type { Confinement } from "./confinement.ts";
import { guardedIn, unguarded } from "./guard.ts";
import { hiddenPaths } from "./hidden.ts";
import { hostsFileOf, temporaryFolderOf } from "./own-folder.ts";
import { protectedPathsIn, reservedPathsIn } from "./protected.ts";
import type { SignIn } from "./sign-in.ts";
import { leaveTraces } from "./traces.ts";

/** What one program gets beside what every sandbox has. */
export interface Needs {
  writable?: string[];
  shown?: string[];
  /** Shown, and read-only even where they are in a writable folder. */
  settings?: string[];
  hosts?: string[];
  variables?: Environment;
  signIn?: SignIn;
}

const PROXY_VARIABLE = /^(https?|no)_proxy$/i;

function doorFor(paths: HomePaths, { folder, environment }: Launch, callerId: string): Door {
  const command = [launcherIn(paths), "daemon", "start"];
  const start = environment.COCKPIT_AUTOSTART === "0" ? null : { command, environment: process.env as Environment };
  return { callerId, daemonSocket: relative(folder, paths.socket), start };
}

/** A worktree's history may be in a project that lives in Cockpit's home. */
const historiesOf = ({ folders }: Confinement): string[] =>
  folders.flatMap(({ checkout }) => (checkout ? [join(checkout.repository, ".git"), checkout.gitFolder] : []));

export function confine(paths: HomePaths, launch: Launch, confinement: Confinement, needs: Needs): Launch {
  const { ownerId, hosts, shownFolders = [] } = confinement;
  // A folder that has become a link would make whatever it leads to writable.
  const folders = confinement.folders.filter(({ path }) => isFolder(path) && canonical(path) === path);
  const temporaryFolder = temporaryFolderOf(paths, ownerId);
  const readable = [join(paths.media, ownerId), ...shownFolders];
  // A folder that appears later could not be seen from inside.
  for (const folder of [temporaryFolder, ...readable]) mkdirSync(folder, { recursive: true, mode: 0o700 });
  const socketFolder = leaveTraces(paths, launch.folder, reservedPathsIn(folders), needs.signIn);
  const own = unguarded(launch.environment);
  const cache = join(temporaryFolder, "cache");
  const proxies = Object.entries(own).filter(([name]) => PROXY_VARIABLE.test(name));
  return {
    ...launch,
    sparesLeftovers: false,
    environment: {
      ...own,
      PATH: [...new Set([paths.bin, ...(own.PATH ?? "").split(delimiter)])].join(delimiter),
      XDG_CACHE_HOME: cache,
      npm_config_cache: join(cache, "npm"),
      CLAUDE_CODE_TMPDIR: temporaryFolder,
      ...needs.variables,
    },
    enclosure: {
      writable: [...folders.map(({ path }) => path), temporaryFolder, ...(needs.writable ?? [])],
      readOnly: [...protectedPathsIn(folders), ...(needs.settings ?? [])],
      hidden: hiddenPaths(paths, launch.environment),
      shown: [
        paths.bin,
        ...readable,
        ...historiesOf(confinement),
        ...(needs.shown ?? []),
        ...(needs.settings ?? []),
      ].filter(existsSync),
      temporaryFolder,
      hosts: [...hosts, ...(needs.hosts ?? [])],
      hostsFile: hostsFileOf(paths, ownerId),
      door: doorFor(paths, launch, ownerId),
      doorFile: join(paths.root, DOOR_FILE),
      keeperVariables: {
        ...Object.fromEntries(proxies),
        PATH: guardedIn(folders, launch.environment).PATH ?? "",
        TMPDIR: socketFolder,
      },
    },
  };
}
