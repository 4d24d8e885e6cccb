import * as z from "zod";
import { CockpitError, invalidArgument } from "../../contract/errors.ts";
import type { Call, CheckedInput, Handlers, Output } from "../../contract/handler.ts";
import { errorFor } from "../../contract/sentences/index.ts";
import { isTerminal, type Task } from "../../core/task/task.ts";
import { Git } from "../../git/git.ts";
import { upstreamRemoteOf } from "../../git/remotes.ts";
import type { Environment } from "../../helpers/environment.ts";
import { answerFor, environmentOf, findTask, type Services, transact } from "../../tasks/index.ts";
import { noteMerge, type PullRequestFollower, recordState } from "./follower.ts";
import { GitHub, type Repository, repositoryAt } from "./github.ts";
import { type Pull, pull } from "./news.ts";
import { type Pushed, pushWork } from "./push.ts";

type Input = CheckedInput<"task.pr">;

async function repositoryOf(git: Git, remote: string, environment: Environment): Promise<Repository> {
  // An alias of the user's may stand for GitHub's address, or the other way round.
  const urls = [await git.ask("config", `remote.${remote}.url`), await git.ask("remote", "get-url", "--", remote)];
  const found = urls.map((url) => repositoryAt(url ?? "", environment)).find(Boolean);
  if (found) return found;
  throw errorFor("unsupported", "not_on_github", { remote });
}

async function findOrOpen(
  task: Task,
  { remote, branch, target, commit }: Pushed,
  { title = task.name, body = "", draft = false }: Input,
  environment: Environment,
): Promise<{ found: Pull; repository: Repository; created: boolean }> {
  const git = new Git(task.workspace.directory, environment);
  if (!target) throw errorFor("invalid_argument", "no_target_for_pull_request");
  const source = await repositoryOf(git, remote, environment);
  // In a fork, the target follows another remote than the one that is pushed to.
  const repository = await repositoryOf(git, (await upstreamRemoteOf(git, target)) ?? remote, environment);
  const github = new GitHub(repository, environment);
  const head = `${source.owner}:${branch}`;
  const earlier = await github.readAll(`pulls?${new URLSearchParams({ head, state: "all" })}`, z.array(pull));
  const found =
    earlier.find(({ state }) => state === "open") ?? earlier.find((one) => one.merged_at && one.head.sha === commit);
  if (found) return { found, repository, created: false };
  const request = { title, body, draft, base: target, head: source.owner === repository.owner ? branch : head };
  return { found: await github.read("pulls", pull, request), repository, created: true };
}

export function pullRequestHandlers(
  services: Services,
  follower: PullRequestFollower,
): Handlers<"task.push" | "task.pr"> {
  async function pushTask(reference: string, call: Call): Promise<[Task, Pushed, Environment]> {
    const { id } = findTask(services, reference);
    await services.supervisor.settled([id], call.signal);
    const task = findTask(services, id);
    const environment = await environmentOf(services, task, call);
    const pushed = await pushWork(services, task, environment);
    follower.notePush(id, pushed.commit);
    return [task, pushed, environment];
  }
  function answerAfter({ id }: Task, { remote, branch, commit, warnings }: Pushed): Output<"task.push"> {
    return { ...answerFor(findTask(services, id), ...warnings), remote, branch, commit };
  }
  // Neither needs a receipt: a repeat pushes nothing new, and finds the pull request that the first call opened.
  return {
    async "task.push"({ taskId }, call) {
      const [task, pushed] = await pushTask(taskId, call);
      return answerAfter(task, pushed);
    },
    async "task.pr"(input, call) {
      if (input.follow && input.noFollow) throw invalidArgument("--follow and --no-follow conflict. Give one of them.");
      if (input.follow && isTerminal(findTask(services, input.taskId))) {
        throw errorFor("unsupported", "terminal_cannot_follow", {}, "follow");
      }
      const [task, pushed, environment] = await pushTask(input.taskId, call);
      const { found, repository, created } = await findOrOpen(task, pushed, input, environment).catch((error) => {
        if (!(error instanceof CockpitError)) throw error;
        throw errorFor(error.code, "pushed_but", { branch: pushed.branch, remote: pushed.remote, cause: error.said });
      });
      const { number, html_url: url } = found;
      await noteMerge(services, task.id, found, pushed.commit, environment);
      transact(services, (transaction) => {
        const known = transaction.task(task.id).pullRequest;
        const earlier = known?.url === url ? known : undefined;
        const isFollowed = Boolean(input.follow || (earlier?.isFollowed && !input.noFollow));
        const rounds = earlier?.rounds ?? 0;
        transaction.update(task.id, { pullRequest: { number, url, state: "open", isFollowed, rounds, problem: null } });
        const watch = (earlier && follower.store.get(task.id)) || { repository, seen: [], outsideComments: [] };
        // GitHub has just answered, so any rate limit is over.
        follower.store.save(task.id, { ...watch, pushed: pushed.commit, notBefore: undefined });
        recordState(transaction, task.id, found);
        follower.follow(transaction.task(task.id));
      });
      return { ...answerAfter(task, pushed), url, created };
    },
  };
}
