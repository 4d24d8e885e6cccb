// A sandboxed run. Either every node and gate is confined or none is, as they work on one another's files.

import { invalidArgument } from "../../contract/errors.ts";
import { type Sandbox, worktreeFolder } from "../../core/workspace/workspace.ts";
import type { WorktreePlan } from "../../git/worktrees.ts";
import type { Environment } from "../../helpers/environment.ts";
import { requireSandbox } from "../../processes/sandbox/availability.ts";
import { type Confinement, guardedIn, withCommonHosts } from "../../processes/sandbox/confinement.ts";
import { type Services, writableFolderAt } from "../../tasks/index.ts";
import { workspaceIdOfRun } from "./store.ts";

/** The part of a run's plan that this needs. */
interface Planned {
  workspace: WorktreePlan | null;
  sandbox?: Sandbox;
}

export async function planRunSandbox(
  services: Services,
  file: { sandbox?: boolean; allow_hosts?: string[] },
  { directory, workspace, valuesFolder }: { directory: string; workspace: WorktreePlan | null; valuesFolder: string },
  environment: Environment,
): Promise<Sandbox | undefined> {
  const { sandbox = services.settings.get("defaultSandbox"), allow_hosts: allowedHosts = [] } = file;
  if (!sandbox && allowedHosts.length > 0) throw invalidArgument("allow_hosts needs `sandbox: true`. Add it.");
  if (!sandbox) return undefined;
  await requireSandbox(environment);
  const folders = workspace ? [] : [await writableFolderAt(services, directory, environment)];
  const recipe = workspace?.recipe ?? null;
  return { allowedHosts, refusedHosts: [], folders, shownFolders: [valuesFolder], recipe, makerIds: [] };
}

/** For work in one of the run's worktrees: by default the shared one, or outside git the run's folder. */
export function sandboxIn({ sandbox, workspace }: Planned, worktree = workspace?.worktree): Sandbox | undefined {
  return sandbox && worktree ? { ...sandbox, folders: [worktreeFolder(worktree)] } : sandbox;
}

export function guardedForRun(plan: Planned, environment: Environment): Environment {
  const sandbox = sandboxIn(plan);
  return sandbox ? guardedIn(sandbox.folders, environment) : environment;
}

/** For the run's gates. */
export function confinementOfRun(services: Services, runId: string, plan: Planned): Confinement | undefined {
  const sandbox = sandboxIn(plan);
  if (!sandbox) return undefined;
  const { folders, shownFolders, allowedHosts: hosts } = sandbox;
  return withCommonHosts(services, { ownerId: workspaceIdOfRun(runId), folders, shownFolders, hosts });
}
