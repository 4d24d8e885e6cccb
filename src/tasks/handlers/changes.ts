import type { Call, Handlers } from "../../contract/handler.ts";
import { refuseCompleted } from "../../core/refusals.ts";
import type { Task } from "../../core/task.ts";
import { KeyedLock } from "../../helpers/keyed-lock.ts";
import {
  type Committed,
  commitAll,
  diffBetween,
  type Uncommitted,
  uncommittedAround,
  workingTreeOf,
} from "../../workspace/changes.ts";
import { isFolder, requireFolder } from "../../workspace/folders.ts";
import { Git } from "../../workspace/git.ts";
import { environmentOf } from "../environment.ts";
import { findTask } from "../find.ts";
import type { Services } from "../services.ts";
import { answerFor } from "./common.ts";

async function gitFor(services: Services, call: Call, task: Task, folder = task.directory): Promise<Git> {
  const git = new Git(requireFolder(folder, "Restore it, then try again."), await environmentOf(services, task, call));
  return git.in(await git.requireTopFolder());
}

/** Only a folder that the user supplied can hold work from before the task. */
const uncommittedIn = async (git: Git, task: Task): Promise<Uncommitted | undefined> =>
  task.workplace.kind === "given" ? uncommittedAround(git, task.createdAt) : undefined;

/** A worktree that has been removed lives on in its rescue ref or its branch. */
async function presentStateOf(services: Services, call: Call, task: Task): Promise<{ git: Git; target: string }> {
  const { workplace, phase } = task;
  if (workplace.kind === "worktree" && phase.kind === "completed" && !isFolder(workplace.worktree.path)) {
    const { repository, branch } = workplace.worktree;
    return {
      git: await gitFor(services, call, task, repository),
      target: workplace.rescueRef ?? `refs/heads/${branch}`,
    };
  }
  const git = await gitFor(services, call, task);
  return { git, target: await workingTreeOf(git, (await uncommittedIn(git, task))?.earlier) };
}

function baseCommitOf({ workplace }: Task): string | null {
  if (workplace.kind === "temporary" || workplace.kind === "managed") return null;
  return workplace.kind === "worktree" ? workplace.worktree.baseCommit : workplace.baseCommit;
}

export function changeHandlers(services: Services): Handlers<"task.diff" | "task.commit"> {
  const commits = new KeyedLock();
  return {
    async "task.diff"({ taskId, stat = false }, call) {
      const task = findTask(services, taskId);
      const { git, target } = await presentStateOf(services, call, task);
      const baseCommit = baseCommitOf(task);
      return { taskId: task.id, baseCommit, ...(await diffBetween(git, baseCommit, target, stat)) };
    },
    async "task.commit"({ taskId, message }, call) {
      const task = findTask(services, taskId);
      const committed = await call.onceSlowly<Committed>(async (commit) => {
        if (!isFolder(task.directory)) refuseCompleted(task);
        const git = await gitFor(services, call, task);
        const result = await commits.hold(git.folder, async () =>
          commitAll(git, message ?? task.name, await uncommittedIn(git, task)),
        );
        return commit(() => result);
      });
      return { ...answerFor(findTask(services, task.id)), ...committed };
    },
  };
}
