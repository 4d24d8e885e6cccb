// Whether a completed task can be removed without losing any work.

import { existsSync } from "node:fs";
import type { SkippedTask } from "../../contract/operations/storage.ts";
import type { Task, TaskId } from "../../core/task/task.ts";
import type { OwnWorktree } from "../../core/workspace/workspace.ts";
import { hasLanded, holderOf, isInTarget } from "../../git/branches.ts";
import { entriesOf } from "../../git/folders.ts";
import { Git } from "../../git/git.ts";
import type { Environment } from "../../helpers/environment.ts";
import { messageOf } from "../../helpers/errors.ts";
import { guardedFor } from "../../processes/sandbox/guard.ts";
import { rescueRefsOf, type Services } from "../../tasks/index.ts";
import { lastCheckpointOf } from "../../workspaces/checkpoints.ts";

type Skip = Pick<SkippedTask, "reason" | "detail">;

export interface MergedBranch {
  name: string;
  tip: string;
  git: Git;
}

export type Verdict = { skip: Skip } | { skip?: undefined; branch?: MergedBranch };

const skip = (reason: Skip["reason"], detail: string): { skip: Skip } => ({ skip: { reason, detail } });

/** The reasons that need no git. Quick enough to ask again in the transaction that removes the task. */
export function reasonToKeep({ records: { tasks } }: Services, task: Task): { skip: Skip } | undefined {
  const { id, workspace, fleetRunId } = task;
  const { directory } = workspace;
  if (task.isPinned) return skip("pinned", "It is pinned.");
  if (fleetRunId)
    return skip("fleet_run", `It is a node of a Fleet run. \`cockpit fleet remove ${fleetRunId}\` removes them all.`);
  const [openChild] = tasks.listOpen({ ids: tasks.descendantIds(id), limit: 1 });
  if (openChild) return skip("in_use", `Task ${openChild.id}, which is below it, is open.`);
  if (workspace.kind === "temporary" && entriesOf(directory).length > 0)
    return skip("temporary_files", `Its temporary folder ${directory} holds files.`);
  if (workspace.kind === "worktree" && existsSync(workspace.worktree.path))
    return skip("worktree_kept", `Its worktree ${workspace.worktree.path} is still there.`);
  return undefined;
}

/** A recorded landing is not enough: the target may have been reset since, or the merge not yet fetched. */
async function targetHolds(git: Git, { worktree, landed }: OwnWorktree, tip: string): Promise<boolean> {
  if (await isInTarget(git, worktree, tip)) return true;
  return landed !== undefined && (await git.isAncestor(tip, landed.tip)) && isInTarget(git, worktree, landed.commit);
}

async function verdictOnBranch(services: Services, id: TaskId, workspace: OwnWorktree, git: Git): Promise<Verdict> {
  const { worktree, landed, madeBranch, rescueRef } = workspace;
  const { branch, repository } = worktree;
  const [rescued] = await rescueRefsOf(git, id);
  if (rescued) return skip("rescue_ref", `${rescued} in ${repository} holds its uncommitted work.`);

  // If its worktree or branch was deleted by hand, this may be the only copy.
  const last = lastCheckpointOf(services, id);
  if (last?.head && !rescueRef) {
    const committed = await git.treeOf(last.head);
    if (last.tree !== committed || last.stagedTree !== committed)
      return skip("not_landed", "Its last checkpoint holds uncommitted work.");
  }
  const tip = await git.commitOf(`refs/heads/${branch}`);
  const work = tip ?? last?.head;
  if (work && !(await hasLanded(git, worktree, work, landed?.tip)))
    return skip("not_landed", `Its commits on ${branch} are not in ${worktree.target ?? "a target"}.`);

  const isDeletable = tip && branch === madeBranch && !(await holderOf(git, branch));
  return isDeletable && (await targetHolds(git, workspace, tip)) ? { branch: { name: branch, tip, git } } : {};
}

export async function verdictOn(services: Services, task: Task, environment: Environment): Promise<Verdict> {
  const { id, workspace } = task;
  try {
    const kept = reasonToKeep(services, task);
    if (kept || workspace.kind !== "worktree") return kept ?? {};
    const git = new Git(workspace.worktree.repository, guardedFor(task.workspace, environment));
    return await verdictOnBranch(services, id, workspace, git);
  } catch (error) {
    return skip("unreadable", `Its work cannot be checked: ${messageOf(error)}`);
  }
}
