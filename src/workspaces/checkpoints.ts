// A workspace's checkout and checkpoints, and the two trees between which its work lies.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { errorFor, type Said, saidOf, sentence, textOf } from "../contract/sentences/index.ts";
import type { LeftOut } from "../contract/views.ts";
import {
  ownFolderOf,
  type Workspace,
  type WorkspaceId,
  type WorktreeWorkspace,
  withFiles,
  withLanded,
  writableFoldersOf,
} from "../core/workspace/workspace.ts";
import { baseOf, ownCommits } from "../git/branches.ts";
import { type Checkpoint, CheckpointFolder } from "../git/checkpoint-folder.ts";
import { selectWork } from "../git/commit.ts";
import { type FileState, type Files, readFiles } from "../git/files.ts";
import { isFolder, repositoryAround, requireFolder } from "../git/folders.ts";
import { Git } from "../git/git.ts";
import { type Checkout, openCheckout, openRepository, type RawPath } from "../git/plumbing/checkout.ts";
import { withScratchObjects } from "../git/plumbing/objects.ts";
import { overlay } from "../git/plumbing/trees.ts";
import type { Environment } from "../helpers/environment.ts";
import { isInside } from "../helpers/files.ts";
import { guardedFor } from "../processes/sandbox/confinement.ts";
import { type Attempt, checkpointIn, type WorkspaceContext } from "./store.ts";

export const checkpointFolderOf = ({ paths }: WorkspaceContext, id: WorkspaceId): CheckpointFolder =>
  new CheckpointFolder(join(paths.checkpoints, id));

export const lastCheckpointOf = ({ records }: WorkspaceContext, id: WorkspaceId): Checkpoint | null =>
  checkpointIn(records.workspaces.checkpoint(id, "latest"));

/** Null outside a repository. A folder that Cockpit made is no part of any repository that happens to be around it. */
export function topFolderOf(workspace: Workspace): string | null {
  const { kind, directory, sandbox } = workspace;
  // A sandboxed agent may have made a repository of its own, whose settings could name any program.
  if (sandbox && kind !== "worktree")
    return writableFoldersOf(workspace).find(({ path }) => isInside(directory, path))?.checkout?.top ?? null;
  if (kind === "given") return repositoryAround(directory);
  const folder = ownFolderOf(workspace) ?? directory;
  return existsSync(join(folder, ".git")) ? folder : null;
}

export async function checkoutOf(workspace: Workspace, environment: Environment): Promise<Checkout> {
  const top = topFolderOf(workspace);
  if (top) return openCheckout(new Git(top, guardedFor(workspace, environment)));
  requireFolder(workspace.directory, sentence("restore_folder"));
  throw errorFor("not_a_git_repository", "not_in_repository", { folder: workspace.directory }, "directory");
}

/** For reading checkpoints, which works after the worktree is gone. */
export async function repositoryWith(
  context: WorkspaceContext,
  id: WorkspaceId,
  { top, commonFolder }: Checkpoint,
  environment: Environment,
): Promise<Checkout> {
  const folder = existsSync(join(top, ".git")) ? top : commonFolder;
  if (!isFolder(folder)) requireFolder(commonFolder, "The task's checkpoints need that repository. Restore it.");
  return checkpointFolderOf(context, id).open(await openRepository(new Git(folder, environment)));
}

/** Notes the branch that the worktree is really on, and the commits that are its own. */
export async function followBranch(
  { records: { database, workspaces } }: WorkspaceContext,
  workspace: Workspace,
  git: Git,
  { head, branch }: Pick<FileState, "head" | "branch">,
): Promise<void> {
  if (workspace.kind !== "worktree") return;
  const { id, worktree } = workspace;
  const commits = head && !workspaces.ownCommits(id).includes(head) ? await ownCommits(git, worktree, head) : [];
  if (commits.length === 0 && (branch ?? worktree.branch) === worktree.branch) return;
  database.transaction(() => {
    workspaces.addOwnCommits(id, commits);
    workspaces.change(id, (present) =>
      branch && present.kind === "worktree" ? { ...present, worktree: { ...present.worktree, branch } } : present,
    );
  });
}

/** Stores the files. The caller records the checkpoint. */
export async function takeCheckpoint(
  context: WorkspaceContext,
  workspace: Workspace,
  checkout: Checkout,
  alsoPaths: RawPath[] = [],
): Promise<[Checkpoint, Files]> {
  const previous = lastCheckpointOf(context, workspace.id);
  const reading = { home: context.paths.root, alsoPaths };
  const [checkpoint, files] = await checkpointFolderOf(context, workspace.id).take(checkout, previous, reading);
  await followBranch(context, workspace, checkout.git, files);
  return [checkpoint, files];
}

/** It never fails, and never takes longer than its limit. */
export async function attemptCheckpoint(
  context: WorkspaceContext,
  workspace: Workspace,
  environment: Environment,
): Promise<Attempt> {
  const top = topFolderOf(workspace);
  if (!top) return null;
  const seconds = context.settings.getOrDefault("timeouts.checkpointSeconds");
  const signal = AbortSignal.timeout(Math.ceil(seconds * 1000));
  try {
    const checkout = await openCheckout(new Git(top, guardedFor(workspace, environment)).until(signal));
    return (await takeCheckpoint(context, workspace, checkout))[0];
  } catch (error) {
    const problem = signal.aborted ? sentence("checkpoint_too_slow", { seconds }) : saidOf(error);
    context.log.info(`The work in ${workspace.id} goes on without a checkpoint. ${textOf(problem)}`);
    return { problem };
  }
}

/** A verification or a landing counts only while the files are those that it was about. */
export const noteFiles = ({ records }: WorkspaceContext, id: WorkspaceId, tree: string): void =>
  records.workspaces.change(id, (workspace) => withFiles(workspace, tree));

/** A branch without a commit of its own has nothing that could have landed. */
export function noteLanded(
  { records }: WorkspaceContext,
  { id, worktree }: WorktreeWorkspace,
  { head, tree }: { head: string; tree: string },
  isInTarget: boolean,
): void {
  records.workspaces.change(id, (workspace) => withLanded(workspace, tree, isInTarget && head !== worktree.baseCommit));
}

export function saveLatest(context: WorkspaceContext, id: WorkspaceId, attempt: Attempt): void {
  const { database, workspaces } = context.records;
  const tree = checkpointIn(attempt)?.tree;
  database.transaction(() => {
    workspaces.saveCheckpoint(id, "latest", attempt);
    if (tree) noteFiles(context, id, tree);
  });
}

export interface Sides {
  baseCommit: string | null;
  from: string;
  to: string;
  /** All of the task's files, where `to` may hold only some of its changes. */
  tree: string;
  leftOut: LeftOut[];
  warning?: Said;
  /** The trees between which lies what a commit would hold. Only files as they are now have them. */
  uncommitted?: { from: string; to(): Promise<string> };
}

/** The trees exist only while `use` runs. */
export type UseSides<Result> = (checkout: Checkout, sides: Sides) => Promise<Result>;

/** Reads the files as they are now, and stores nothing. */
export function withPresentFiles<Result>(
  context: WorkspaceContext,
  { id }: Workspace,
  checkout: Checkout,
  includesLargeFiles: boolean,
  use: (scratch: Checkout, files: Files) => Promise<Result>,
): Promise<Result> {
  return withScratchObjects(checkpointFolderOf(context, id).open(checkout), async (scratch) =>
    use(scratch, await readFiles(scratch, { home: context.paths.root, includesLargeFiles })),
  );
}

export interface Baseline {
  state: FileState;
  /** Changes that the user had made before the work began count as part of it. */
  isUnknown?: boolean;
}

/** How a shared folder stood when the work began. Null for a worktree, where all the work is its own. */
export async function baselineOf(
  { records }: WorkspaceContext,
  workspace: Workspace,
  { git, emptyTree, commonFolder }: Checkout,
): Promise<Baseline | null> {
  if (workspace.kind === "worktree") return null;
  const state = checkpointIn(records.workspaces.checkpoint(workspace.id, "baseline"));
  if (state?.commonFolder === commonFolder) return { state };
  const head = workspace.kind === "given" ? workspace.baseCommit : null;
  const tree = head ? await git.treeOf(head) : emptyTree;
  return {
    state: { head, branch: null, tree, stagedTree: tree, operation: null, leftOut: [] },
    isUnknown: head !== null,
  };
}

async function branchBase(
  { records }: WorkspaceContext,
  { id, worktree }: WorktreeWorkspace,
  checkout: Checkout,
  head: string | null,
): Promise<Pick<Sides, "baseCommit" | "from">> {
  const base = await baseOf(checkout, worktree, head ?? worktree.baseCommit, records.workspaces.ownCommits(id));
  return { baseCommit: base.commit, from: base.tree };
}

async function presentSides(
  context: WorkspaceContext,
  workspace: Workspace,
  checkout: Checkout,
  files: Files,
  onlyUncommitted: boolean,
): Promise<Sides> {
  const { tree, head, headTree, leftOut } = files;
  const baseline = await baselineOf(context, workspace, checkout);
  const uncommitted = {
    from: headTree,
    to: async () => overlay(checkout, headTree, (await selectWork(checkout, files, baseline?.state ?? null)).versions),
  };
  const warning = baseline?.isUnknown ? sentence("no_first_checkpoint") : undefined;
  const common = { tree, to: tree, leftOut, warning, uncommitted };
  if (onlyUncommitted) return { ...common, baseCommit: head, from: headTree, to: await uncommitted.to() };
  if (workspace.kind !== "worktree")
    return { ...common, baseCommit: baseline?.state.head ?? null, from: baseline?.state.tree ?? headTree };
  await followBranch(context, workspace, checkout.git, files);
  return { ...common, ...(await branchBase(context, workspace, checkout, head)) };
}

/** A worktree that was removed lives on in its rescue ref, its branch, or else its last checkpoint. */
async function removedSides(
  context: WorkspaceContext,
  workspace: WorktreeWorkspace,
  checkout: Checkout,
  onlyUncommitted: boolean,
): Promise<Sides> {
  const { git } = checkout;
  const { id, worktree, rescueRef } = workspace;
  const last = lastCheckpointOf(context, id);
  const rescued = rescueRef && (await git.commitOf(rescueRef));
  const tip = await git.commitOf(rescued ? `${rescued}^` : `refs/heads/${worktree.branch}`);
  const head = tip ?? last?.head;
  if (!head) throw errorFor("git_failed", "worktree_and_branch_deleted", { branch: worktree.branch });
  const tree = await git.treeOf(rescued || tip || (last?.tree ?? head));
  const base = onlyUncommitted
    ? { baseCommit: head, from: head }
    : await branchBase(context, workspace, checkout, head);
  return { ...base, to: tree, tree, leftOut: [] };
}

export async function withWorkSides<Result>(
  context: WorkspaceContext,
  workspace: Workspace,
  environment: Environment,
  onlyUncommitted: boolean,
  use: UseSides<Result>,
): Promise<Result> {
  // While it is leased, a missing folder is a fault that the user should hear of.
  const isClosed = (): boolean => context.records.workspaces.holdersOf(workspace.id).length === 0;
  if (workspace.kind === "worktree" && !isFolder(workspace.worktree.path) && isClosed()) {
    const folder = requireFolder(workspace.worktree.repository, sentence("restore_folder"));
    const repository = checkpointFolderOf(context, workspace.id).open(
      await openRepository(new Git(folder, environment)),
    );
    return withScratchObjects(repository, async (scratch) =>
      use(scratch, await removedSides(context, workspace, scratch, onlyUncommitted)),
    );
  }
  return withPresentFiles(context, workspace, await checkoutOf(workspace, environment), false, async (scratch, files) =>
    use(scratch, await presentSides(context, workspace, scratch, files, onlyUncommitted)),
  );
}

/** For a worktree that is gone: whether its last checkpoint has work on top of that commit, which no branch has. */
export async function hasUncommittedCheckpoint(
  context: WorkspaceContext,
  id: WorkspaceId,
  git: Git,
  tip: string,
): Promise<boolean> {
  const last = lastCheckpointOf(context, id);
  return last?.head === tip && last.tree !== (await git.treeOf(tip));
}
