// `cockpit prune`.

import type { Call } from "../../contract/handler.ts";
import type { Output } from "../../contract/operations/index.ts";
import type { PrunedTask, SkippedTask } from "../../contract/operations/storage.ts";
import type { Instant, Task, TaskId } from "../../core/task/task.ts";
import { joinSentences } from "../../helpers/text.ts";
import { removeLandedTask, type Services, taskLane, transact } from "../../tasks/index.ts";
import { releaseResultOf } from "../../workspaces/release.ts";
import { everyTask } from "./history.ts";
import { measure, perTaskRoots, storedFoldersOf, sumOf } from "./sizes.ts";
import { type MergedBranch, reasonToKeep, verdictOn } from "./verdict.ts";

interface Candidate extends Pick<Task, "id" | "name"> {
  latestReportSeq: number;
  branch?: MergedBranch;
  /** The `branchKey` of its own target. */
  target?: string;
}

interface Plan {
  /** Newest first, so that no child is moved to another parent only to be removed. */
  candidates: Candidate[];
  skipped: SkippedTask[];
}

const branchKey = (repository: string, branch: string | null): string => `${repository}\0${branch}`;

const targetKeyOf = ({ workspace }: Task): string | undefined =>
  workspace.kind === "worktree" ? branchKey(workspace.worktree.repository, workspace.worktree.target) : undefined;

/** Judges all before any goes, as one task's branch may be the target that shows another's work to be merged. */
async function planFor(services: Services, cutOff: Instant, call: Call): Promise<Plan> {
  const { records } = services;
  const environment = await call.environment();
  const plan: Plan = { candidates: [], skipped: [] };
  const removable: Candidate[] = [];
  const targetsInUse = new Set<string | undefined>();
  for await (const task of everyTask(records, call.signal)) {
    const {
      id,
      name,
      reports: { latestSeq: latestReportSeq },
    } = task;
    const target = targetKeyOf(task);
    const isOld = task.phase.kind === "completed" && task.updatedAt <= cutOff && records.jobs.isEmpty(taskLane(id));
    const verdict = isOld ? await verdictOn(services, task, environment) : undefined;
    if (verdict?.skip) plan.skipped.push({ id, name, ...verdict.skip });
    if (verdict && !verdict.skip) removable.push({ id, name, latestReportSeq, branch: verdict.branch, target });
    else targetsInUse.add(target);
  }
  for (const candidate of removable.reverse()) {
    const { id, name, branch, target } = candidate;
    if (branch && targetsInUse.has(branchKey(branch.git.folder, branch.name))) {
      const detail = `Its branch ${branch.name} is the target of a task that stays.`;
      plan.skipped.push({ id, name, reason: "in_use", detail });
      targetsInUse.add(target);
    } else {
      plan.candidates.push(candidate);
    }
  }
  return plan;
}

/** False if the task has changed since it was judged, and so stays. */
function removeIfUnchanged(services: Services, { id, latestReportSeq, branch }: Candidate): boolean {
  return transact(services, (transaction) => {
    const task = transaction.peek(id);
    const isUnchanged = task?.phase.kind === "completed" && task.reports.latestSeq === latestReportSeq;
    if (!isUnchanged || reasonToKeep(services, task)) return false;
    removeLandedTask(transaction, id, branch?.tip);
    return true;
  });
}

export async function prune(
  services: Services,
  cutOff: Instant,
  dryRun: boolean,
  call: Call,
): Promise<Output<"prune">> {
  const { paths, supervisor } = services;
  const { candidates, skipped } = await planFor(services, cutOff, call);
  const sizes = await measure(perTaskRoots(paths), call.signal);
  const bytesOf = (id: TaskId): number => sumOf(sizes, storedFoldersOf(paths, id));
  const removed: PrunedTask[] = [];
  const warnings = [sizes.warning];
  for (const candidate of candidates) {
    const { id, name, branch } = candidate;
    const entry = { id, name, bytes: bytesOf(id), branch: branch?.name ?? null };
    if (!dryRun) {
      if (!removeIfUnchanged(services, candidate)) continue;
      await supervisor.settled([id], call.signal);
      if (await branch?.git.commitOf(`refs/heads/${branch.name}`)) entry.branch = null;
      warnings.push(releaseResultOf(services, id).warning);
    }
    removed.push(entry);
  }
  return { dryRun, removed: removed.reverse(), skipped, warning: joinSentences(...warnings) };
}
