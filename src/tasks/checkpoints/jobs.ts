// The jobs that touch a task's files: a checkpoint, and a rewind, which is planned first so that it is never left half done.

import { errorFor, type Said, saidOf, sentence } from "../../contract/sentences/index.ts";
import type { ChangedFile } from "../../contract/views.ts";
import type { Moment } from "../../core/task/rule.ts";
import type { Task, TaskId } from "../../core/task/task.ts";
import type { WorktreeWorkspace } from "../../core/workspace/workspace.ts";
import type { Checkpoint } from "../../git/checkpoint-folder.ts";
import { changedFiles } from "../../git/diff.ts";
import { type Files, leftOutWarning } from "../../git/files.ts";
import { type Checkout, listed, type RawPath } from "../../git/plumbing/checkout.ts";
import type { PathChange } from "../../git/plumbing/trees.ts";
import { isOfSubmodule } from "../../git/restore.ts";
import {
  carryOut,
  changesBackTo,
  changesUndoing,
  type HeadMove,
  planHead,
  planOf,
  type RewindPlan,
  refuseMoved,
  type Step,
  sharedIndexFor,
  unstoredInTheWay,
} from "../../git/rewind.ts";
import { startKeeperEarly } from "../../processes/keepers.ts";
import {
  attemptCheckpoint,
  checkoutOf,
  checkpointFolderOf,
  saveLatest,
  takeCheckpoint,
} from "../../workspaces/checkpoints.ts";
import { checkpointIn } from "../../workspaces/store.ts";
import { transact } from "../commit/transaction.ts";
import type { Context } from "../context.ts";
import type { CheckpointJob, RewindJob } from "../records.ts";
import { type Destination, noCheckpoint } from "./destination.ts";
import { recordCheckpoint } from "./record.ts";
import type { RewindRecord } from "./store.ts";

/** After a crash the effect comes again, and must not replace its checkpoint with one of later files. */
function isTaken({ records }: Context, { id, phase }: Task, moment: Moment): boolean {
  if (moment.stage === "before") return phase.kind !== "opening";
  return moment.stage === "after" && records.history.turn(id, moment.turn)?.after !== undefined;
}

export async function performCheckpoint(context: Context, taskId: TaskId, effect: CheckpointJob): Promise<void> {
  const { tasks } = context.records;
  const task = tasks.get(taskId);
  if (!task || isTaken(context, task, effect.moment)) return;
  // The task's program is launched right after this checkpoint.
  if (effect.moment.stage === "start") startKeeperEarly();
  const attempt = await attemptCheckpoint(
    context,
    task.workspace,
    tasks.inputs(taskId).environment ?? effect.gitEnvironment,
  );
  transact(context, (transaction) => recordCheckpoint(transaction, taskId, effect.moment, attempt));
}

export interface FilesRewind {
  before: Checkpoint;
  plan: RewindPlan;
  files: ChangedFile[];
  warnings: (Said | undefined)[];
}

export const ONLY_CONVERSATION = sentence("rewind_only_conversation");

/** How one kind of folder goes back. */
interface RewindStrategy {
  changesFrom(checkout: Checkout, now: Files): Promise<PathChange[]>;
  /** Refuses what this kind of folder does not allow. */
  settle(checkout: Checkout, now: Files, changes: PathChange[]): Promise<Settled>;
}

interface Settled {
  changes: PathChange[];
  stagedTree: string;
  head: HeadMove | null;
  warning?: Said;
}

function worktreeStrategy(
  context: Context,
  task: Task,
  { id, worktree, landed }: WorktreeWorkspace,
  { checkpoint: target, turn }: Destination,
): RewindStrategy {
  const { history, workspaces } = context.records;
  if (!target) throw noCheckpoint(task, turn, history.turn(task.id, turn), ONLY_CONVERSATION);
  return {
    changesFrom: async (checkout, now) =>
      changesBackTo(checkout, now, {
        from: target.tree,
        unstored: await checkpointFolderOf(context, task.id).unstoredIn(target),
      }),
    async settle({ git }, now, changes) {
      const { move, obstacle } = await planHead(git, worktree, {
        now,
        target,
        own: workspaces.ownCommits(id),
        landedTip: landed?.tip,
      });
      if (!obstacle) return { changes, head: move, stagedTree: target.stagedTree };
      const warning = sentence("branch_stays", { why: obstacle });
      return { changes, head: move, stagedTree: move.to ?? now.stagedTree, warning };
    },
  };
}

/** What the task's turns and rewinds have done to the files since the destination, oldest first. */
async function stepsSince(context: Context, task: Task, { bookmark, rewindsSince }: Destination): Promise<Step[]> {
  const records = context.records.history.turnsAfter(task.id, bookmark.turn);
  const folder = checkpointFolderOf(context, task.id);
  const steps: Step[] = [];
  const add = async (from: Checkpoint, to: string): Promise<unknown> =>
    from.tree === to || steps.push({ from: from.tree, to, unstored: await folder.unstoredIn(from) });
  for (let turn = bookmark.turn; turn <= task.turnCount; turn++) {
    if (turn > bookmark.turn) {
      const [before, after] = [checkpointIn(records.get(turn)?.before), checkpointIn(records.get(turn)?.after)];
      if (!before || !after) throw noCheckpoint(task, turn, records.get(turn), ONLY_CONVERSATION);
      await add(before, after.tree);
    }
    for (const { files } of rewindsSince.filter((rewind) => rewind.bookmark.turn === turn)) {
      if (files) await add(files.before, files.plan.files.to);
    }
  }
  return steps;
}

async function sharedFolderStrategy(
  context: Context,
  task: Task,
  { checkpoint: target }: Destination,
  checkout: Checkout,
  steps: Step[],
): Promise<RewindStrategy> {
  const undoing = await changesUndoing(checkpointFolderOf(context, task.id).open(checkout), steps);
  return {
    changesFrom: async () => undoing.changes,
    async settle(storing, now) {
      if (now.operation) {
        throw errorFor("unresolved_conflicts", "git_blocks_rewind", {
          operation: now.operation,
          worktree: storing.git.folder,
        });
      }
      const changes = await refuseMoved(storing, now, undoing);
      const hasCommits = changes.length > 0 && target && target.head !== now.head;
      const warning = hasCommits ? sentence("branch_not_own") : undefined;
      return { changes, head: null, stagedTree: await sharedIndexFor(storing, now, target, changes), warning };
    },
  };
}

function warningsAbout(now: Files, target: Checkpoint | null, changes: PathChange[]): (Said | undefined)[] {
  const submodules = changes.filter(isOfSubmodule).map(({ path }) => path);
  const leftOut = new Map([...(target?.leftOut ?? []), ...now.leftOut].map((one) => [one.path, one]));
  return [
    leftOutWarning(sentence("not_rewound"), [...leftOut.values()]),
    submodules.length > 0 ? sentence("submodules_stay", { files: listed(submodules) }) : undefined,
    target?.operation ? sentence("git_was_under_way", { operation: target.operation }) : undefined,
  ];
}

export async function planRewind(
  context: Context,
  task: Task,
  checkout: Checkout,
  destination: Destination,
): Promise<FilesRewind> {
  const folder = checkpointFolderOf(context, task.id);
  const strategy =
    task.workspace.kind === "worktree"
      ? worktreeStrategy(context, task, task.workspace, destination)
      : await sharedFolderStrategy(context, task, destination, checkout, await stepsSince(context, task, destination));
  async function look(alsoPaths: RawPath[]) {
    const [before, now] = await takeCheckpoint(context, task.workspace, checkout, alsoPaths);
    const storing = folder.open(checkout);
    const wanted = await strategy.changesFrom(storing, now);
    return { before, now, storing, wanted, inTheWay: await unstoredInTheWay(storing, now, wanted) };
  }
  const first = await look([]);
  // A file that has become ignored is stored too, and may then be replaced.
  const replaced = first.inTheWay.filter((path) => first.wanted.some((change) => change.path === path));
  const { before, now, storing, wanted, inTheWay } = replaced.length > 0 ? await look(replaced) : first;
  if (inTheWay.length > 0) {
    throw errorFor("changes_moved", "in_the_way", { files: listed(inTheWay) });
  }
  const { changes, warning, ...rest } = await strategy.settle(storing, now, wanted);
  const plan = await planOf(storing, now, changes, rest);
  for (const tree of [plan.files.to, plan.index.to])
    await folder.keepTree(storing, now.headTree, await storing.git.treeOf(tree));
  const warnings = [warning, ...warningsAbout(now, destination.checkpoint, changes)];
  return { before, plan, files: await changedFiles(storing, plan.files), warnings };
}

export async function applyRewind(
  context: Context,
  taskId: TaskId,
  { number, gitEnvironment }: RewindJob,
): Promise<void> {
  const { tasks, history, database } = context.records;
  const [task, rewind] = [tasks.get(taskId), history.rewind(taskId, number)];
  if (!task || !rewind?.files || rewind.outcome) return;
  const environment = tasks.inputs(taskId).environment ?? gitEnvironment;
  const outcome: RewindRecord["outcome"] = {};
  try {
    const checkout = checkpointFolderOf(context, taskId).open(await checkoutOf(task.workspace, environment));
    const skipped = await carryOut(checkout, rewind.files.plan);
    if (skipped.length > 0) outcome.warning = sentence("changed_during_rewind", { files: listed(skipped) });
  } catch (error) {
    // A job that throws is tried again for ever, and would hold up all else that the task does.
    outcome.problem = saidOf(error);
  }
  const after = await attemptCheckpoint(context, task.workspace, environment);
  database.transaction(() => {
    saveLatest(context, taskId, after);
    history.saveRewind(taskId, { ...rewind, outcome });
  });
}
