// How a shared folder stood when its task began, which decides what is the task's work.
import { sentence } from "../../contract/sentences/index.ts";
import type { Task } from "../../core/task/task.ts";
import type { FileState, Files } from "../../git/files.ts";
import type { Checkout } from "../../git/plumbing/checkout.ts";
import { entryAt } from "../../git/plumbing/paths.ts";
import { changesBetween, outcomeOf, overlay } from "../../git/plumbing/trees.ts";
import type { Context } from "../context.ts";
import { checkpointIn } from "./store.ts";

export interface Start {
  state: FileState;
  warning?: string;
}

const ESTIMATED = sentence("no_first_checkpoint");

/** For a task that began before there were checkpoints, or whose first one failed. File times are all that is left. */
async function estimate(checkout: Checkout, task: Task, head: string | null, now: Files): Promise<Start> {
  const { git, emptyTree } = checkout;
  const base = head ? await git.treeOf(head) : emptyTree;
  const isUsers = (path: string): boolean =>
    task.workplace.kind === "given" &&
    (entryAt(git.folder, path)?.ctimeMs ?? Number.POSITIVE_INFINITY) < task.createdAt;
  const earlier = (await changesBetween(checkout, now.headTree, now.tree)).filter(({ path }) => isUsers(path));
  const tree = await overlay(checkout, base, outcomeOf(earlier));
  return {
    state: { head, branch: null, tree, stagedTree: base, operation: null, leftOut: [] },
    warning: earlier.length > 0 ? ESTIMATED : undefined,
  };
}

/** Null for a task's own worktree, where all the work is the task's. */
export async function startOf(context: Context, task: Task, checkout: Checkout, now: Files): Promise<Start | null> {
  const { workplace } = task;
  if (workplace.kind === "worktree") return null;
  const state = checkpointIn(context.records.history.turn(task.id, 0)?.after);
  if (state?.commonFolder === checkout.commonFolder) return { state };
  return estimate(checkout, task, workplace.kind === "given" ? workplace.baseCommit : null, now);
}
