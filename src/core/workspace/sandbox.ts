import type { SandboxView } from "../../contract/sandbox.ts";
import { errorFor, sentence } from "../../contract/sentences/index.ts";
import type { Worktree } from "../../contract/views.ts";
import { admitsHost } from "../../helpers/hosts.ts";
import { type Change, note } from "../task/rule.ts";
import type { Task, TaskId } from "../task/task.ts";

/** Bounds what an agent that tries host after host can add to its task. */
const MOST_REFUSED_HOSTS = 50;

export interface WritableFolder {
  path: string;
  /** The checkout that held the folder before any sandboxed agent could change it. */
  checkout: { top: string; gitFolder: string; repository: string } | null;
}

/** A worktree's recipe, as it was before any sandboxed agent could change it. */
export interface KeptRecipe {
  source: string;
  copy: string[];
  setup: string | null;
  verify?: string | null;
  teardown?: string | null;
  submodules?: "local" | "none";
}

export interface Sandbox {
  allowedHosts: string[];
  refusedHosts: string[];
  /** Beside a folder that Cockpit made for the task, which may move with the home. */
  folders: WritableFolder[];
  /** Folders in Cockpit's home that it may read. */
  shownFolders?: string[];
  recipe: KeptRecipe | null;
  /** The sandboxed tasks that made it, directly or not. Only they may direct it from inside a sandbox. */
  makerIds: TaskId[];
}

export type Placed = Pick<Task, "sandbox" | "workplace" | "directory">;

export const sandboxViewOf = ({ allowedHosts, refusedHosts }: Sandbox): SandboxView => ({ allowedHosts, refusedHosts });

/** Git made the worktree's `.git` file, and no sandbox can change it. */
export const worktreeFolder = ({ path, repository }: Worktree): WritableFolder => ({
  path,
  checkout: { top: path, gitFolder: `${path}/.git`, repository },
});

export function writableFoldersOf({ sandbox, workplace, directory }: Placed): WritableFolder[] {
  if (!sandbox) return [];
  if (workplace.kind === "given") return sandbox.folders;
  const own = workplace.kind === "worktree" ? worktreeFolder(workplace.worktree) : null;
  return [own ?? { path: directory, checkout: null }, ...sandbox.folders];
}

export function allowHost(change: Change, host: string): void {
  const { id, sandbox } = change.task;
  if (!sandbox) {
    throw errorFor("invalid_task_state", "no_sandbox", { taskId: id });
  }
  if (admitsHost(sandbox.allowedHosts, host)) return;
  sandbox.allowedHosts.push(host);
  sandbox.refusedHosts = sandbox.refusedHosts.filter((refused) => !admitsHost([host], refused));
  note(change, "sandbox", sentence("host_admitted", { host }));
}

/** Each host is mentioned once. */
export function noteRefusedHosts(change: Change, hosts: string[]): void {
  const { id, sandbox } = change.task;
  for (const host of hosts) {
    if (!sandbox || sandbox.refusedHosts.length >= MOST_REFUSED_HOSTS) return;
    if (admitsHost([...sandbox.allowedHosts, ...sandbox.refusedHosts], host)) continue;
    sandbox.refusedHosts.push(host);
    note(change, "sandbox", sentence("host_refused", { host, taskId: id }));
  }
}
