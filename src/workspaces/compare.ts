// Which two trees `task diff` compares.

import { CockpitError, invalidArgument } from "../contract/errors.ts";
import { errorFor, sentence } from "../contract/sentences/index.ts";
import type { LeftOut, Worktree } from "../contract/views.ts";
import type { Task } from "../core/task/task.ts";
import { baseOf } from "../git/branches.ts";
import type { Checkpoint } from "../git/checkpoint-folder.ts";
import { selectWork } from "../git/commit.ts";
import { type Files, readFiles } from "../git/files.ts";
import { isFolder, requireFolder } from "../git/folders.ts";
import { Git } from "../git/git.ts";
import { type Checkout, openRepository } from "../git/plumbing/checkout.ts";
import { withScratchObjects } from "../git/plumbing/objects.ts";
import { overlay } from "../git/plumbing/trees.ts";
import type { Environment } from "../helpers/environment.ts";
import {
  checkoutOf,
  checkpointFolderOf,
  lastCheckpointOf,
  repositoryWith,
  topFolderOf,
} from "../tasks/checkpoints/place.ts";
import { startOf } from "../tasks/checkpoints/start.ts";
import { type Attempt, checkpointIn, type TurnRecord } from "../tasks/checkpoints/store.ts";
import type { Context } from "../tasks/context.ts";
import { followBranch } from "./checkpoints.ts";

export interface Sides {
  baseCommit: string | null;
  from: string;
  to: string;
  /** All of the task's files, where `to` may hold only some of its changes. */
  tree: string;
  leftOut: LeftOut[];
  warning?: string;
  /** The trees between which lies what a commit would hold. Only files as they are now have them. */
  uncommitted?: { from: string; to(): Promise<string> };
}

/** The trees exist only while `use` runs. */
export type UseSides<Result> = (checkout: Checkout, sides: Sides) => Promise<Result>;

/** Reads the task's files as they are now, and stores nothing. */
export async function withPresentFiles<Result>(
  context: Context,
  task: Task,
  checkout: Checkout,
  includesLargeFiles: boolean,
  use: (scratch: Checkout, files: Files) => Promise<Result>,
): Promise<Result> {
  return withScratchObjects(checkpointFolderOf(context, task.id).open(checkout), async (scratch) =>
    use(scratch, await readFiles(scratch, { home: context.paths.root, includesLargeFiles })),
  );
}

async function branchBase(
  { records }: Context,
  task: Task,
  worktree: Worktree,
  checkout: Checkout,
  head: string | null,
): Promise<Pick<Sides, "baseCommit" | "from">> {
  const base = await baseOf(checkout, worktree, head ?? worktree.baseCommit, records.history.ownCommits(task.id));
  return { baseCommit: base.commit, from: base.tree };
}

async function presentSides(
  context: Context,
  task: Task,
  checkout: Checkout,
  files: Files,
  onlyUncommitted: boolean,
): Promise<Sides> {
  const { workplace } = task;
  const { tree, head, headTree, leftOut } = files;
  const start = await startOf(context, task, checkout, files);
  const uncommitted = {
    from: headTree,
    to: async () => overlay(checkout, headTree, (await selectWork(checkout, files, start?.state ?? null)).versions),
  };
  const common = { tree, to: tree, leftOut, warning: start?.warning, uncommitted };
  if (onlyUncommitted) return { ...common, baseCommit: head, from: headTree, to: await uncommitted.to() };
  if (workplace.kind !== "worktree")
    return { ...common, baseCommit: start?.state.head ?? null, from: start?.state.tree ?? headTree };
  await followBranch(context, task, checkout.git, files);
  return { ...common, ...(await branchBase(context, task, workplace.worktree, checkout, head)) };
}

/** A worktree that was removed lives on in its rescue ref, its branch, or else its last checkpoint. */
async function removedSides(
  context: Context,
  task: Task,
  { worktree, rescueRef }: { worktree: Worktree; rescueRef: string | null },
  checkout: Checkout,
  onlyUncommitted: boolean,
): Promise<Sides> {
  const { git } = checkout;
  const last = lastCheckpointOf(context, task.id);
  const rescued = rescueRef && (await git.commitOf(rescueRef));
  const tip = await git.commitOf(rescued ? `${rescued}^` : `refs/heads/${worktree.branch}`);
  const head = tip ?? last?.head;
  if (!head) {
    throw errorFor("git_failed", "worktree_and_branch_deleted", { branch: worktree.branch });
  }
  const tree = await git.treeOf(rescued || tip || (last?.tree ?? head));
  const base = onlyUncommitted
    ? { baseCommit: head, from: head }
    : await branchBase(context, task, worktree, checkout, head);
  return { ...base, to: tree, tree, leftOut: [] };
}

export async function withTaskSides<Result>(
  context: Context,
  task: Task,
  environment: Environment,
  onlyUncommitted: boolean,
  use: UseSides<Result>,
): Promise<Result> {
  const { workplace, phase } = task;
  if (workplace.kind === "worktree" && phase.kind === "completed" && !isFolder(workplace.worktree.path)) {
    const folder = requireFolder(workplace.worktree.repository, sentence("restore_folder"));
    const repository = checkpointFolderOf(context, task.id).open(await openRepository(new Git(folder, environment)));
    return withScratchObjects(repository, async (scratch) =>
      use(scratch, await removedSides(context, task, workplace, scratch, onlyUncommitted)),
    );
  }
  return withPresentFiles(context, task, await checkoutOf(task, environment), false, async (scratch, files) =>
    use(scratch, await presentSides(context, task, scratch, files, onlyUncommitted)),
  );
}

export function refuseUnknownTurn({ id, turnCount }: Task, turn: number): void {
  if (turn > turnCount) throw invalidArgument(`Task ${id} has no turn ${turn}. See \`cockpit task turns ${id}\`.`);
}

const problemIn = (attempt: Attempt | undefined): string | undefined =>
  attempt && "problem" in attempt ? attempt.problem : undefined;

/** Why a checkpoint of the turn could not be taken. */
export const problemOf = (record: TurnRecord | undefined): string | undefined =>
  problemIn(record?.before) ?? problemIn(record?.after);

export function noCheckpoint(task: Task, turn: number, record: TurnRecord | undefined, advice: string): CockpitError {
  const subject = turn === 0 ? `The start of task ${task.id}` : `Turn ${turn} of task ${task.id}`;
  if (!problemOf(record) && !topFolderOf(task) && task.workplace.kind !== "worktree") {
    return new CockpitError(
      "not_a_git_repository",
      `${subject} has no checkpoint, as ${task.directory} is not in a git repository. ${advice}`,
    );
  }
  return new CockpitError(
    "invalid_task_state",
    [sentence("no_checkpoint", { subject }), problemOf(record), advice].filter(Boolean).join(" "),
  );
}

/** A turn that still runs is compared with the files as they are now. */
export async function withTurnSides<Result>(
  context: Context,
  task: Task,
  environment: Environment,
  turn: number,
  use: UseSides<Result>,
): Promise<Result> {
  refuseUnknownTurn(task, Math.max(turn, 1));
  const record = context.records.history.turn(task.id, turn);
  const [before, after] = [checkpointIn(record?.before), checkpointIn(record?.after)];
  if (!before || (!after && record?.after !== undefined)) throw noCheckpoint(task, turn, record, "Leave --turn out.");
  const sidesTo = ({ tree, leftOut }: Checkpoint | Files): Sides => ({
    baseCommit: before.head,
    from: before.tree,
    to: tree,
    tree,
    leftOut,
  });
  if (after) return use(await repositoryWith(context, task.id, after, environment), sidesTo(after));
  return withPresentFiles(context, task, await checkoutOf(task, environment), false, (scratch, files) =>
    use(scratch, sidesTo(files)),
  );
}
