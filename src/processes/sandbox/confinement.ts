import type { Task } from "../../core/task/task.ts";
import { type WritableFolder, writableFoldersOf } from "../../core/workspace/sandbox.ts";
import type { Settings } from "../../settings/settings.ts";

/** All that a script needs in order to run in a sandbox. It may be stored, and outlive its task. */
export interface Confinement {
  /** The task, or for a Fleet run's own commands a name that no task has. */
  ownerId: string;
  folders: WritableFolder[];
  shownFolders?: string[];
  hosts: string[];
}

export function confinementOf(task: Task): Confinement | undefined {
  if (!task.sandbox) return undefined;
  const { shownFolders, allowedHosts: hosts } = task.sandbox;
  return { ownerId: task.id, folders: writableFoldersOf(task), shownFolders, hosts };
}

/** Adds the hosts of the settings, as they are when the process starts. */
export const withCommonHosts = (
  { settings }: { settings: Settings },
  confinement: Confinement | undefined,
): Confinement | undefined =>
  confinement && { ...confinement, hosts: [...confinement.hosts, ...settings.getOrDefault("sandbox.allowedHosts")] };
