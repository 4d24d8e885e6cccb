// A run's worktrees. Each action here can be repeated after a crash at any point.

import { basename, join, relative } from "node:path";
import { joinLines, SaidError, sentence } from "../../../contract/sentences/index.ts";
import {
  made,
  pendingSetUpOf,
  setUpPassed,
  type Workspace,
  type WorkspaceId,
  type WorktreeWorkspace,
} from "../../../core/workspace/workspace.ts";
import { commitEverything } from "../../../git/commit.ts";
import { isFolder } from "../../../git/folders.ts";
import { Git, withRetries } from "../../../git/git.ts";
import { addWorktree, type WorktreePlan } from "../../../git/worktrees.ts";
import { discardScript, forgetScript, runScript } from "../../../processes/script.ts";
import { attemptCheckpoint } from "../../../workspaces/checkpoints.ts";
import { scriptIn } from "../../../workspaces/checks.ts";
import { lease } from "../../../workspaces/leases.ts";
import {
  firstMaking,
  restoreWorkspace,
  whileMaking,
  workspaceLock,
  worktreeFolderOf,
} from "../../../workspaces/make.ts";
import { holderOfRun, sharedWorkspaceOf } from "../store.ts";
import { commandsOfRun, type NodeRun } from "./node-run.ts";

export const COMMAND_SECONDS = 30 * 60;

/** What it leaves in the background runs until the run is stopped or removed. */
async function setUp({ runs, environment, signal }: NodeRun, workspace: Workspace, folder: string): Promise<void> {
  const { services } = runs;
  const command = pendingSetUpOf(workspace);
  if (!command) return;
  const script = { ...scriptIn(services, workspace, command, environment), folder, seconds: COMMAND_SECONDS };
  try {
    const { problem, output } = await runScript(services.paths, { ...script, sparesLeftovers: true }, signal);
    const ending = sentence("program_ended", { program: sentence("setup_command"), how: problem });
    if (problem) throw new SaidError(joinLines(ending, output.trimEnd()));
  } catch (error) {
    await forgetScript(folder);
    throw error;
  }
}

/** Its branch is never Cockpit's to delete: in a restored home, it holds the work of the nodes before. */
async function make(
  { runs: { services }, plan, environment }: NodeRun,
  worktreePlan: WorktreePlan,
  startPoint: string,
): Promise<void> {
  const { workspaces } = services.records;
  const { worktree, recipe } = worktreePlan;
  const id = basename(worktree.path);
  const earlier = workspaces.get(id);
  const restoring = { environment, rescueRef: rescueRefOf(id) };
  if (earlier && earlier.state.kind !== "making")
    return void (await restoreWorkspace(services, earlier, restoring, (restore) => restore()));
  const workspace: Workspace = {
    ...{ id, state: firstMaking(environment), sandbox: plan.sandbox },
    ...worktreeFolderOf(worktreePlan),
    verify: recipe.verify ? { command: recipe.verify, isFromRecipe: true, repairs: 0 } : undefined,
  };
  await whileMaking(services, workspace, async () => {
    await addWorktree(new Git("/", environment), worktreePlan, startPoint);
    workspaces.change(id, made);
  });
}

export const rescueRefOf = (id: WorkspaceId): string => `refs/cockpit/rescue/${id}`;

function ensure(job: NodeRun, plan: WorktreePlan, startPoint: string): Promise<WorktreeWorkspace> {
  const { runs, run, environment, signal } = job;
  const { services } = runs;
  const { workspaces } = services.records;
  const id = basename(plan.worktree.path);
  const stored = (): WorktreeWorkspace => workspaces.get(id) as WorktreeWorkspace;
  const folder = join(commandsOfRun(services.paths, run.id), id);
  return workspaceLock.hold(id, async () => {
    signal.throwIfAborted();
    const isThere = isFolder(plan.worktree.path);
    const wasReady = isThere && workspaces.get(id)?.state.kind === "ready";
    if (!isThere) await discardScript(folder);
    if (!wasReady) await withRetries(() => make(job, plan, startPoint));
    signal.throwIfAborted();
    lease(services, id, holderOfRun(run.id));
    if (wasReady) return stored();
    await setUp(job, stored(), folder);
    // What was copied or set up is not the nodes' work, and needs no mention when the worktree goes.
    if (plan.recipe.setup || plan.recipe.copy.length > 0)
      workspaces.saveCheckpoint(id, "baseline", await attemptCheckpoint(services, stored(), environment));
    workspaces.change(id, setUpPassed);
    return stored();
  });
}

/** Makes the worktree that the step works in, and leases it for the run. Outside git there is nothing to make. */
export async function workspaceFor(job: NodeRun, isIsolated: boolean): Promise<Workspace> {
  const shared = job.plan.workspace;
  if (!shared) return sharedWorkspaceOf(job.run, job.plan);
  const workspace = await ensure(job, shared, shared.worktree.baseCommit);
  if (!isIsolated) return workspace;
  const { path, branch } = shared.worktree;
  const { key, item } = job.step;
  const suffix = item === undefined ? key : key.replace(/\.(\d+)$/, "-$1");
  const worktree = { ...shared.worktree, path: `${path}-${suffix}`, branch: `${branch}-${suffix}` };
  return ensure(job, { ...shared, worktree, directory: join(worktree.path, relative(path, shared.directory)) }, branch);
}

/** Commits what the agent left, and returns the files that have changed since it began. */
export function commitNodeWork(
  { environment, run, step }: NodeRun,
  { id, worktree }: WorktreeWorkspace,
): Promise<string[]> {
  const git = new Git(worktree.path, environment);
  const base = step.origin?.commit;
  return workspaceLock.hold(id, async () => {
    const { commit } = await withRetries(() => commitEverything(git, `Fleet ${run.name}: ${step.key}`));
    return !base || base === commit ? [] : git.entries("diff-tree", "-r", "--name-only", "-z", base, commit);
  });
}
