import { type WritableFolder, writableFoldersOf } from "../../core/workspace/sandbox.ts";
import type { Workspace } from "../../core/workspace/workspace.ts";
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
