import type { Call, Handlers } from "../../contract/handler.ts";
import { DEFAULT_TIMEOUT_SECONDS } from "../../contract/limits.ts";
import type { Landed, Landings } from "../../contract/operations/finishing.ts";
import { errorFor, sentence, warningOf } from "../../contract/sentences/index.ts";
import type { Worktree } from "../../contract/views.ts";
import { Git } from "../../git/git.ts";
import type { Environment } from "../../helpers/environment.ts";
import { environmentOf, findTask, type Services, taskVariables, transact } from "../../tasks/index.ts";
import { checkOf } from "../../workspaces/checks.ts";
import { releaseLane } from "../../workspaces/leases.ts";
import { keptOf, releaseResultOf } from "../../workspaces/release.ts";
import { type LandingQueue, viewOf } from "./queue.ts";
import type { Request, StoredLanding } from "./store.ts";
import { tipOf } from "./work.ts";

export type LandingOptions = Omit<Request, "target" | "hookDepth"> & { into?: string };

async function targetFor(worktree: Worktree, into: string | undefined, environment: Environment): Promise<string> {
  const git = new Git(worktree.repository, environment);
  const target = into ?? worktree.target;
  if (!target) throw errorFor("invalid_argument", "no_target", { branch: worktree.branch }, "into");
  if (target === worktree.branch)
    throw errorFor("invalid_argument", "target_is_own_branch", { branch: target }, "into");
  await tipOf(git, target);
  return target;
}

function landedOf(job: StoredLanding): Landed {
  const verification = job.step.kind === "end" && job.hasEnded ? job.step.outcome.verification : undefined;
  return { taskId: job.taskId, runId: job.runId, ...viewOf(job), verification };
}

/** Checks every request before it stores any, and waits for them all. */
export async function landAll(
  queue: LandingQueue,
  call: Call,
  optionsOf: () => Promise<LandingOptions>[],
  seconds: number = DEFAULT_TIMEOUT_SECONDS,
): Promise<Landings> {
  const { services } = queue;
  const ids = await call.onceSlowly<number[]>(async (commit) => {
    const hookDepth = call.origin.kind === "hook" ? call.origin.depth : 0;
    const requests: Request[] = [];
    for (const { into, ...given } of await Promise.all(optionsOf())) {
      requests.push({ ...given, hookDepth, target: await targetFor(given.worktree, into, given.environment) });
    }
    return commit(() =>
      transact(services, (transaction) => [...new Set(requests.map((one) => queue.add(transaction, one)))]),
    );
  });
  const read = (): StoredLanding[] => ids.flatMap((id) => queue.store.get(id) ?? []);
  const limits = { signal: call.signal, seconds };
  const hasEnded = await queue.notifier.until(ids.map(String), () => read().every((job) => job.hasEnded), limits);
  const jobs = read();
  const landings = jobs.map(landedOf);
  const completedIds = jobs.flatMap((job) => (job.completes && viewOf(job).status === "landed" && job.taskId) || []);
  if (hasEnded) await services.supervisor.settled(completedIds, call.signal);
  const releasedIds = jobs.flatMap((job) => (job.releases ? job.workspaceId : []));
  await services.jobs.settled(releasedIds.map(releaseLane), call.signal);
  const releases = [...new Set([...completedIds, ...releasedIds])].map((id) => releaseResultOf(services, id));
  const unverified = landings.filter(({ isVerified }) => isVerified === false).map((one) => one.taskId ?? one.runId);
  const warned = warningOf(
    unverified.length > 0 ? sentence("landed_unverified", { taskIds: unverified.join(", ") }) : undefined,
    ...jobs.map((job) => job.warning),
    ...releases.map(({ warning }) => warning),
  );
  return { landings, timeout: !hasEnded, kept: keptOf(releases), ...warned };
}

export function landingHandlers(services: Services, queue: LandingQueue): Handlers<"task.land" | "task.update"> {
  async function optionsFor(
    reference: string,
    call: Call,
    options: Pick<LandingOptions, "kind" | "resolves"> & Partial<LandingOptions>,
  ): Promise<LandingOptions> {
    const task = findTask(services, reference);
    if (task.workspace.kind !== "worktree") {
      throw errorFor("invalid_argument", "no_branch_to_land", { taskId: task.id });
    }
    const environment = await environmentOf(services, task, call);
    const { id: taskId, name, workspace } = task;
    const subject = { taskId, name, workspaceId: workspace.id, worktree: workspace.worktree };
    return { ...options, ...subject, environment, check: checkOf(workspace, taskVariables(task)) };
  }
  return {
    "task.land"({ taskId, into, squash, complete, noResolve, timeout }, call) {
      const how = { kind: "land", into, squashes: squash, completes: complete, resolves: !noResolve } as const;
      return landAll(queue, call, () => [taskId].flat().map((one) => optionsFor(one, call, how)), timeout);
    },
    "task.update": ({ taskId, noResolve, timeout }, call) =>
      landAll(queue, call, () => [optionsFor(taskId, call, { kind: "update", resolves: !noResolve })], timeout),
  };
}
