// Which two trees `task diff` compares.

import { errorFor, sentence } from "../contract/sentences/index.ts";
import type { Said } from "../contract/sentences/said.ts";
import type { LeftOut } from "../contract/views.ts";
import type { Workspace, WorktreeWorkspace } from "../core/workspace/workspace.ts";
import { baseOf } from "../git/branches.ts";
import { selectWork } from "../git/commit.ts";
import { type FileState, type Files, readFiles } from "../git/files.ts";
import { isFolder, requireFolder } from "../git/folders.ts";
import { Git } from "../git/git.ts";
import { type Checkout, openRepository } from "../git/plumbing/checkout.ts";
import { withScratchObjects } from "../git/plumbing/objects.ts";
import { overlay } from "../git/plumbing/trees.ts";
import type { Environment } from "../helpers/environment.ts";
import { checkoutOf, checkpointFolderOf, followBranch, lastCheckpointOf } from "./checkpoints.ts";
import { checkpointIn, type WorkspaceContext } from "./store.ts";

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
