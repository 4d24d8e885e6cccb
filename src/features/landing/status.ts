// `task status`: how each task's work stands to its target, and to the other tasks' work.

import type { Call, Handlers } from "../../contract/handler.ts";
import type { OutsideComment, Standing } from "../../contract/operations/finishing.ts";
import { saidOf, sentence, warningOf } from "../../contract/sentences/index.ts";
import { outcomeOfTask } from "../../core/outcome.ts";
import type { Task, TaskId } from "../../core/task/task.ts";
import { type OwnWorktree, verificationOf } from "../../core/workspace/workspace.ts";
import { countChangedFiles, distanceTo, hasLanded } from "../../git/branches.ts";
import { Git } from "../../git/git.ts";
import { type Checkout, openRepository, shown } from "../../git/plumbing/checkout.ts";
import { withScratchObjects } from "../../git/plumbing/objects.ts";
import { environmentOf, findTask, hasRestedSince, type Services } from "../../tasks/index.ts";
import {
  checkoutOf,
  followBranch,
  hasUncommittedCheckpoint,
  noteFiles,
  noteLanded,
  topFolderOf,
  withPresentFiles,
  withWorkSides,
} from "../../workspaces/checkpoints.ts";

type Facts = Omit<Standing, "taskId" | "name" | "overlaps" | "verification" | "pullRequest" | "outcome"> & {
  paths: string[];
  /** The files, and the commit under them. */
  files?: { tree: string; head: string | null };
};

const NOTHING: Facts = {
  branch: null,
  target: null,
  ahead: null,
  behind: null,
  uncommitted: 0,
  conflicts: [],
  landed: null,
  paths: [],
};

async function branchFacts(
  scratch: Checkout,
  { worktree, landed }: OwnWorktree,
  head: string,
  tree: string,
): Promise<Facts> {
  const { git } = scratch;
  const target = worktree.target;
  const tip = target && (await git.commitOf(`refs/heads/${target}`));
  const uncommitted = await countChangedFiles(scratch, head, tree);
  const facts = { ...NOTHING, branch: worktree.branch, target, uncommitted, files: { tree, head } };
  facts.landed = uncommitted === 0 && (await hasLanded(git, worktree, head, landed));
  if (!tip) return { ...facts, ...warningOf(sentence("target_missing", { target: target ?? "branch" })) };
  const { ahead, behind, conflicts, paths } = await distanceTo(scratch, tip, { head, tree });
  return facts.landed
    ? { ...facts, ahead, behind }
    : { ...facts, ahead, behind, conflicts: conflicts.map(shown), paths: paths.map(shown) };
}

async function factsOf(services: Services, task: Task, call: Call): Promise<Facts> {
  const environment = await environmentOf(services, task, call);
  const { workspace } = task;
  if (workspace.kind !== "worktree") {
    if (!topFolderOf(task.workspace)) return NOTHING;
    return withWorkSides(services, task.workspace, environment, true, async (scratch, { from, to, tree }) => ({
      ...NOTHING,
      files: { tree, head: null },
      uncommitted: await countChangedFiles(scratch, from, to),
    }));
  }
  const { worktree, rescueRef, landed } = workspace;
  if (topFolderOf(task.workspace)) {
    const checkout = await checkoutOf(task.workspace, environment);
    return withPresentFiles(services, task.workspace, checkout, false, async (scratch, files) => {
      await followBranch(services, task.workspace, checkout.git, files);
      const present = { ...workspace, worktree: { ...worktree, branch: files.branch ?? worktree.branch } };
      return branchFacts(scratch, present, files.head ?? worktree.baseCommit, files.tree);
    });
  }
  // A worktree that was removed lives on in its branch and its rescue ref.
  return withScratchObjects(await openRepository(new Git(worktree.repository, environment)), async (scratch) => {
    const { git } = scratch;
    const head = (await git.commitOf(`refs/heads/${worktree.branch}`)) ?? landed?.tip;
    if (!head) return { ...NOTHING, branch: worktree.branch, ...warningOf(sentence("worktree_and_branch_gone")) };
    const rescued = rescueRef && (await git.commitOf(rescueRef));
    const facts = await branchFacts(scratch, workspace, head, await git.treeOf(rescued || head));
    const hasMore = !rescueRef && (await hasUncommittedCheckpoint(services, task.id, git, head));
    return hasMore ? { ...facts, landed: false, files: undefined } : facts;
  });
}

const repositoryOf = ({ workspace }: Task): string | undefined =>
  workspace.kind === "worktree" ? workspace.worktree.repository : undefined;

export const statusHandlers = (
  services: Services,
  outsideCommentsOf: (taskId: TaskId) => OutsideComment[],
): Handlers<"task.status"> => ({
  async "task.status"({ taskId }, call) {
    const { tasks } = services.records;
    const open = tasks.listOpen({ repositoryUnder: "/" }).reverse();
    const asked = taskId ? [taskId].flat().map((reference) => findTask(services, reference)) : open;
    const repositories = new Set(asked.map(repositoryOf));
    const others = open.filter((task) => repositories.has(repositoryOf(task)));
    const known = new Map<TaskId, Facts>();
    for (const task of [...asked, ...others]) {
      if (known.has(task.id)) continue;
      call.signal.throwIfAborted();
      const facts = await factsOf(services, task, call).catch((error) => ({ ...NOTHING, ...warningOf(saidOf(error)) }));
      known.set(task.id, facts);
      const { files, landed } = facts;
      if (!files || !hasRestedSince(services, task)) continue;
      const { workspace } = task;
      if (workspace.kind === "worktree" && files.head)
        noteLanded(services, workspace, { ...files, head: files.head }, landed === true);
      else noteFiles(services, task.id, files.tree);
    }
    function standingOf(task: Task): Standing {
      const { paths, files: _files, ...facts } = known.get(task.id) ?? NOTHING;
      const own = new Set(paths);
      const overlaps = others
        .filter((other) => other.id !== task.id && repositoryOf(other) === repositoryOf(task))
        .map(({ id, name }) => ({
          taskId: id,
          name,
          paths: known.get(id)?.paths.filter((path) => own.has(path)) ?? [],
        }))
        .filter((overlap) => overlap.paths.length > 0);
      const pullRequest = task.pullRequest
        ? { ...task.pullRequest, outsideComments: outsideCommentsOf(task.id) }
        : null;
      const now = tasks.get(task.id) ?? task;
      const [verification, outcome] = [verificationOf(now.workspace), outcomeOfTask(now)];
      return { taskId: task.id, name: task.name, ...facts, overlaps, verification, pullRequest, outcome };
    }
    return { tasks: asked.map(standingOf) };
  },
});
