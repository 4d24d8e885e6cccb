import type { Recipe } from "../../contract/recipe.ts";
import type { SandboxView } from "../../contract/sandbox.ts";
import type { Worktree } from "../../contract/views.ts";
import type { Workspace } from "./workspace.ts";

export interface WritableFolder {
  path: string;
  /** The checkout that held the folder before any sandboxed agent could change it. */
  checkout: { top: string; gitFolder: string; repository: string } | null;
}

export interface Sandbox {
  allowedHosts: string[];
  refusedHosts: string[];
  /** Beside a folder that Cockpit made for the task, which may move with the home. */
  folders: WritableFolder[];
  /** Folders in Cockpit's home that it may read. */
  shownFolders?: string[];
  /** The recipe of worktrees that are made from inside, as it was before any sandboxed agent could change it. */
  recipe: Recipe | null;
  /** The sandboxed tasks that made it, directly or not. Only they may direct it from inside a sandbox. */
  makerIds: string[];
}

export const sandboxViewOf = ({ allowedHosts, refusedHosts }: Sandbox): SandboxView => ({ allowedHosts, refusedHosts });

/** Git made the worktree's `.git` file, and no sandbox can change it. */
export const worktreeFolder = ({ path, repository }: Worktree): WritableFolder => ({
  path,
  checkout: { top: path, gitFolder: `${path}/.git`, repository },
});

export function writableFoldersOf(workspace: Workspace): WritableFolder[] {
  const { sandbox, directory } = workspace;
  if (!sandbox) return [];
  if (workspace.kind === "given") return sandbox.folders;
  const own = workspace.kind === "worktree" ? worktreeFolder(workspace.worktree) : null;
  return [own ?? { path: directory, checkout: null }, ...sandbox.folders];
}
