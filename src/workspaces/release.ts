// Taking a workspace's folder away, and saying what became of its work.

import { existsSync } from "node:fs";
import { rmdir } from "node:fs/promises";
import { join } from "node:path";
import { joinSentences, type Said, saidOf, sentence, textOf } from "../contract/sentences/index.ts";
import {
  type Holder,
  ownFolderOf,
  type ReleaseRequest,
  released,
  releasing,
  settled,
  type Workspace,
  type WorkspaceId,
  type WorktreeWorkspace,
} from "../core/workspace/workspace.ts";
import { hasLanded } from "../git/branches.ts";
import { isFolder } from "../git/folders.ts";
import { Git } from "../git/git.ts";
import { deleteFolder, removeWorktree } from "../git/remove-worktree.ts";
import { deleteBranch } from "../git/target.ts";
import type { Environment } from "../helpers/environment.ts";
import { lastLines } from "../helpers/text.ts";
import { discardSandbox, discardTemporaryFiles, gitEnvironmentOf } from "../processes/sandbox/confinement.ts";
import { forgetScript, runScript } from "../processes/script.ts";
import { attemptCheckpoint, checkpointFolderOf, noteLanded, saveLatest } from "./checkpoints.ts";
import { scriptIn } from "./checks.ts";
import { endCommit } from "./commit.ts";
import { assignPorts } from "./leases.ts";
import { savedWorkOf, workspaceLock } from "./make.ts";
import { checkpointIn, type WorkspaceContext } from "./store.ts";

const TEARDOWN_SECONDS = 5 * 60;

export interface ReleaseResult {
  rescueRef?: string;
  landed?: boolean;
  warning?: Said;
}

const resultKey = (id: WorkspaceId): string => `clean-up:${id}`;

export const releaseResultOf = ({ records }: WorkspaceContext, id: WorkspaceId): ReleaseResult =>
  records.receipts.find<ReleaseResult>(resultKey(id))?.result ?? {};

export function addWarning(context: WorkspaceContext, id: WorkspaceId, warning: Said | undefined): void {
  const result = releaseResultOf(context, id);
  if (warning)
    context.records.receipts.save(resultKey(id), { ...result, warning: joinSentences(result.warning, warning) });
}

/** Only a teardown needs the secrets. */
export const releaseEnvironmentOf = (workspace: Workspace, environment: Environment): Environment =>
  workspace.kind === "worktree" && workspace.recipe.teardown ? environment : gitEnvironmentOf(environment);

/** Keeps the worktree's last state, and returns it with the branch that it is really on. */
async function lastLookAt(
  context: WorkspaceContext,
  workspace: WorktreeWorkspace,
  { environment, isRemoval }: ReleaseRequest,
): Promise<WorktreeWorkspace> {
  const { id, worktree } = workspace;
  if (!isFolder(worktree.path)) return workspace;
  if (!isRemoval) saveLatest(context, id, await attemptCheckpoint(context, workspace, environment));
  const branch = (await new Git(worktree.path, environment).branch()) ?? worktree.branch;
  return { ...workspace, worktree: { ...worktree, branch } };
}

/** It holds the teardown's result until the release is over, so that a restart does not run it again. */
const teardownFolder = ({ paths }: WorkspaceContext, id: WorkspaceId): string => join(paths.scripts, `teardown-${id}`);

/** Returns a warning if it fails. The worktree goes all the same, as its work is saved. */
async function tearDown(
  context: WorkspaceContext,
  workspace: WorktreeWorkspace,
  environment: Environment,
): Promise<Said | undefined> {
  const { id, recipe, worktree } = workspace;
  if (!recipe.teardown || !isFolder(worktree.path)) return undefined;
  const folder = teardownFolder(context, id);
  // A teardown may end whatever listens on its ports, so they must be no other worktree's.
  assignPorts(context, id);
  const script = {
    ...scriptIn(context, context.records.workspaces.get(id) ?? workspace, recipe.teardown, environment),
    folder,
    seconds: TEARDOWN_SECONDS,
  };
  const { problem, output } = await runScript(context.paths, script, new AbortController().signal);

  return problem
    ? sentence("teardown_failed", { worktree: worktree.path, how: problem, detail: lastLines(output.trim(), 5) })
    : undefined;
}

async function takeWorktreeAway(
  context: WorkspaceContext,
  workspace: WorktreeWorkspace,
  rescueRef: string,
  environment: Environment,
): Promise<ReleaseResult> {
  const { id, worktree } = workspace;
  // A folder that someone else deleted may have left its only copy in the checkpoints.
  const saved =
    isFolder(worktree.path) || workspace.rescueRef
      ? null
      : await savedWorkOf(context, workspace, rescueRef, environment).catch(() => null);
  const problem = await tearDown(context, workspace, environment);
  const git = new Git(worktree.path, gitEnvironmentOf(environment));
  try {
    const baseline = checkpointIn(context.records.workspaces.checkpoint(id, "baseline"));
    const expendable = baseline ? await checkpointFolderOf(context, id).unstoredIn(baseline) : undefined;
    const removal = await removeWorktree(git, worktree, rescueRef, expendable);
    return {
      rescueRef: removal.rescueRef ?? saved?.ref ?? undefined,
      warning: joinSentences(problem, ...removal.warnings),
    };
  } catch (error) {
    const stays = sentence("worktree_stays", { folder: worktree.path, detail: saidOf(error) });
    return { warning: joinSentences(problem, stays) };
  } finally {
    await forgetScript(teardownFolder(context, id));
  }
}

/** Work has landed when nothing is uncommitted, and its commits have. Deletes a landed branch if that was asked for. */
async function landingOf(
  context: WorkspaceContext,
  workspace: WorktreeWorkspace,
  rescueRef: string | undefined,
  { environment, landedTip }: ReleaseRequest,
): Promise<ReleaseResult> {
  const { worktree, landed, madeBranch } = workspace;
  const { path, branch, repository, target } = worktree;
  const git = new Git(repository, gitEnvironmentOf(environment)).withoutHooks();
  const isThere = isFolder(path);
  const tip = await (isThere ? git.in(path).commitOf("HEAD") : git.commitOf(`refs/heads/${branch}`));
  if (!tip) return landedTip ? { landed: !rescueRef } : {};
  const isDirty = isThere && (await git.in(path).ask("status", "--porcelain", "--untracked-files=normal")) !== "";
  const isMerged = await hasLanded(git, worktree, tip, landed);
  if (!rescueRef && !isDirty) noteLanded(context, workspace, { head: tip, tree: await git.treeOf(tip) }, isMerged);
  if (landedTip && branch === madeBranch) await deleteBranch(git, branch, landedTip);
  const reasons = [
    ...(isMerged ? [] : [sentence("commits_not_landed", { branch, target: target ?? "its target" })]),
    ...(rescueRef ? [sentence("work_rescued", { ref: rescueRef })] : []),
    ...(isDirty ? [sentence("work_uncommitted", { worktree: path })] : []),
  ];
  return reasons.length === 0
    ? { landed: true }
    : {
        landed: false,
        warning: sentence("not_landed", {
          unlanded: reasons.reduce((first, second) => sentence("both", { first, second })),
        }),
      };
}

async function releaseWorktree(
  context: WorkspaceContext,
  stored: WorktreeWorkspace,
  request: ReleaseRequest,
  holder: Holder | undefined,
): Promise<ReleaseResult> {
  const workspace = await lastLookAt(context, stored, request);
  const { path } = workspace.worktree;
  let result: ReleaseResult = {};
  if (request.rescueRef && !holder)
    result = await takeWorktreeAway(context, workspace, request.rescueRef, request.environment);
  else if (request.rescueRef && holder?.kind === "task")
    result.warning = sentence("worktree_in_use", { worktree: path, task: holder.id });
  else if (request.rescueRef) result.warning = sentence("worktree_being_landed", { worktree: path });
  if (request.ignoresTarget) return result;
  const { landed, warning } = await landingOf(context, workspace, result.rescueRef, request);
  return { ...result, landed, warning: joinSentences(result.warning, warning) };
}

/** No rescue could hold what another task puts there, so a temporary folder that is in use stays for good. */
async function releaseTemporary(
  directory: string,
  isRemoval: boolean,
  holder: Holder | undefined,
): Promise<ReleaseResult> {
  if (holder) return { warning: sentence("folder_stays", { worktree: directory, task: holder.id }) };
  if (isRemoval) return { warning: await deleteFolder(directory) };
  // Completing removes it only if it is empty.
  await rmdir(directory).catch(() => {});
  return {};
}

/** Deletes all that is kept for the workspace, apart from its folder. Returns any warning. */
export async function discardFiles(
  context: WorkspaceContext,
  id: WorkspaceId,
  environment: Environment,
): Promise<Said | undefined> {
  await checkpointFolderOf(context, id).discard(new Git("/", gitEnvironmentOf(environment)));
  return discardSandbox(context.paths, id);
}

async function carryOut(context: WorkspaceContext, workspace: Workspace, request: ReleaseRequest): Promise<void> {
  const { database, workspaces, receipts } = context.records;
  const { id } = workspace;
  const { isRemoval, environment } = request;
  const [holder] = workspaces.holdersOf(id);
  const folder = ownFolderOf(workspace);
  // A temporary folder that something else deleted may have held work, which a resume must say.
  const wasLost = workspace.kind === "temporary" && !existsSync(workspace.directory);
  let result: ReleaseResult = {};
  if (workspace.kind === "worktree") result = await releaseWorktree(context, workspace, request, holder);
  if (workspace.kind === "temporary") result = await releaseTemporary(workspace.directory, isRemoval, holder);

  const waits = holder && workspace.kind === "worktree" && (request.rescueRef || isRemoval);
  const isForgotten = isRemoval && !waits;
  const leftover = await (isForgotten
    ? discardFiles(context, id, environment)
    : discardTemporaryFiles(context.paths, id));
  const isGone = folder !== null && !wasLost && !existsSync(folder);
  database.transaction(() => {
    receipts.save(resultKey(id), { ...result, warning: joinSentences(result.warning, leftover) });
    if (isForgotten) workspaces.delete(id);
    else if (!waits)
      workspaces.change(id, (present) => (isGone ? released(present, result.rescueRef) : settled(present)));
  });
}

/** A worktree that someone still leases goes when the last lease has ended. Safe to repeat. */
export async function releaseWorkspace(
  context: WorkspaceContext,
  id: WorkspaceId,
  request: ReleaseRequest,
): Promise<void> {
  const { workspaces } = context.records;
  await endCommit(context, id);
  await workspaceLock.hold(id, async () => {
    workspaces.change(id, (present) => (present.kind === "worktree" ? releasing(present, request) : present));
    const workspace = workspaces.get(id);
    if (workspace) await carryOut(context, workspace, request);
  });
}

export function defineRelease(context: WorkspaceContext): void {
  context.jobs.define("release", ({ subject: id }) =>
    workspaceLock.hold(id, async () => {
      const workspace = context.records.workspaces.get(id);
      if (workspace?.state.kind !== "releasing") return;
      await carryOut(context, workspace, workspace.state.request);
      // Whoever asked for it may have had their answer long ago.
      const { warning } = releaseResultOf(context, id);
      if (warning) context.log.info(`On the release of ${id}: ${textOf(warning)}`);
    }),
  );
}
