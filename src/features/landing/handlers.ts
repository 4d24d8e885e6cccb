import type { Call, Handlers } from "../../contract/handler.ts";
import { DEFAULT_TIMEOUT_SECONDS } from "../../contract/limits.ts";
import type { Landed, Landings } from "../../contract/operations/finishing.ts";
import { errorFor, sentence } from "../../contract/sentences/index.ts";
import type { Worktree } from "../../contract/views.ts";
import { targetOf } from "../../git/branches.ts";
import { Git } from "../../git/git.ts";
import type { Environment } from "../../helpers/environment.ts";
import { joinSentences } from "../../helpers/text.ts";
import { checkOf, cleanUpResultOf, environmentOf, findTask, type Services, transact } from "../../tasks/index.ts";
import type { Job, Request } from "./job.ts";
import { type LandingQueue, viewOf } from "./queue.ts";
import { tipOf } from "./updating.ts";

export type Wish = Omit<Request, "target" | "hookDepth"> & { into?: string };

async function targetFor(worktree: Worktree, into: string | undefined, environment: Environment): Promise<string> {
  const git = new Git(worktree.repository, environment);
  const target = into ?? (await targetOf(git, worktree));
  if (!target) throw errorFor("invalid_argument", "no_target", { branch: worktree.branch }, "into");
  if (target === worktree.branch)
    throw errorFor("invalid_argument", "target_is_own_branch", { branch: target }, "into");
  await tipOf(git, target);
  return target;
}

function landedOf(job: Job): Landed {
  const verification = job.step.kind === "end" && job.hasEnded ? job.step.outcome.verification : undefined;
  return { taskId: job.taskId, runId: job.runId, ...viewOf(job), verification };
}

/** Checks every wish before it stores any, and waits for them all. */
export async function landAll(
  services: Services,
  queue: LandingQueue,
  call: Call,
  wishesOf: () => Promise<Wish[]>,
  seconds: number = DEFAULT_TIMEOUT_SECONDS,
): Promise<Landings> {
  const ids = await call.onceSlowly<number[]>(async (commit) => {
    const hookDepth = call.origin.kind === "hook" ? call.origin.depth : 0;
    const requests: Request[] = [];
    for (const { into, ...wish } of await wishesOf()) {
      requests.push({ ...wish, hookDepth, target: await targetFor(wish.worktree, into, wish.environment) });
    }
    return commit(() =>
      transact(services, (transaction) => [...new Set(requests.map((one) => queue.add(transaction, one)))]),
    );
  });
  const read = (): Job[] => ids.flatMap((id) => queue.store.get(id) ?? []);
  const limits = { signal: call.signal, seconds };
  const hasEnded = await queue.notifier.until(ids.map(String), () => read().every((job) => job.hasEnded), limits);
  const jobs = read();
  const landings = jobs.map(landedOf);
  const completedIds = jobs.flatMap((job) => (job.completes && viewOf(job).status === "landed" && job.taskId) || []);
  if (hasEnded) await services.supervisor.settled(completedIds, call.signal);
  const unverified = landings.filter(({ isVerified }) => isVerified === false).map((one) => one.taskId ?? one.runId);
  const warning = joinSentences(
    unverified.length > 0 ? sentence("landed_unverified", { taskIds: unverified.join(", ") }) : undefined,
    ...jobs.map((job) => job.warning),
    ...completedIds.map((id) => cleanUpResultOf(services, id).warning),
  );
  return { landings, timeout: !hasEnded, warning };
}

export function landingHandlers(services: Services, queue: LandingQueue): Handlers<"task.land" | "task.update"> {
  async function wishFor(
    reference: string,
    call: Call,
    options: Pick<Wish, "kind" | "resolves"> & Partial<Wish>,
  ): Promise<Wish> {
    const task = findTask(services, reference);
    if (task.workplace.kind !== "worktree") {
      throw errorFor("invalid_argument", "no_branch_to_land", { taskId: task.id });
    }
    const environment = await environmentOf(services, task, call);
    const { id: taskId, name, workplace } = task;
    return { ...options, taskId, name, worktree: workplace.worktree, environment, check: checkOf(task) };
  }
  return {
    "task.land"({ taskId, into, squash, complete, noResolve, timeout }, call) {
      const options = { kind: "land", into, squashes: squash, completes: complete, resolves: !noResolve } as const;
      const wishes = (): Promise<Wish[]> => Promise.all([taskId].flat().map((one) => wishFor(one, call, options)));
      return landAll(services, queue, call, wishes, timeout);
    },
    "task.update"({ taskId, noResolve, timeout }, call) {
      const wishes = async (): Promise<Wish[]> => [
        await wishFor(taskId, call, { kind: "update", resolves: !noResolve }),
      ];
      return landAll(services, queue, call, wishes, timeout);
    },
  };
}
