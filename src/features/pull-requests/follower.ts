// Follows pull requests: failed checks and review comments go to the agent, and its verified answer is pushed.

import { randomUUID } from "node:crypto";
import { LONGEST_TIMER_MS } from "../../contract/limits.ts";
import { sentence } from "../../contract/sentences/index.ts";
import type { PullRequest } from "../../contract/views.ts";
import { isBusy, isHeld, isReady, type Task, type TaskId } from "../../core/task/task.ts";
import { standingPass } from "../../core/task/verification.ts";
import { Git } from "../../git/git.ts";
import type { Environment } from "../../helpers/environment.ts";
import { messageOf } from "../../helpers/errors.ts";
import { presentWork, type Services, sendMessage, transact, withoutStalePaths } from "../../tasks/index.ts";
import { GitHub, GitHubError } from "./github.ts";
import { type News, newsOf, type Pull, pull } from "./news.ts";
import { pushWork } from "./push.ts";
import { changePullRequest, recordState, type Watch, WatchStore } from "./store.ts";

const MOST_ROUNDS = 5;
const SHOWN_COMMENTS = 50;

const roundMessage = ({ url }: PullRequest, news: string[]): string =>
  [
    `There is news on the pull request ${url}. Deal with it. Cockpit commits and pushes when you end your turn.`,
    ...news,
  ].join("\n\n");

/** Sending a message releases a queue that a cancel or an error has held, and only the user should do that. */
const takesRound = (task: Task): boolean => isReady(task) && task.phase.kind === "idle" && !task.queueHeld;

export class Follower {
  readonly store: WatchStore;
  private timer: NodeJS.Timeout | undefined;
  private isReading = false;
  private isStopped = false;

  constructor(private readonly services: Services) {
    this.store = new WatchStore(services.records.database);
  }

  start(): void {
    this.services.reportObservers.push((_transaction, { pullRequest }) => pullRequest?.isFollowed && this.wake());
    void this.readAll();
  }

  stop(): void {
    this.isStopped = true;
    clearTimeout(this.timer);
  }

  /** Sets the timer for the next poll of GitHub, unless one is set or under way. */
  wake(): void {
    if (this.isStopped || this.isReading) return;
    const pause = this.services.settings.getOrDefault("pullRequests.pollSeconds") * 1000;
    this.timer ??= setTimeout(() => void this.readAll(), Math.min(pause, LONGEST_TIMER_MS));
  }

  private async readAll(): Promise<void> {
    this.timer = undefined;
    this.isReading = true;
    for (const taskId of this.store.followedIds()) {
      await this.read(taskId).catch((error) => this.services.log.error(`Could not follow task ${taskId}`, error));
    }
    this.isReading = false;
    if (!this.isStopped && this.store.followedIds().length > 0) this.wake();
  }

  private async read(taskId: TaskId): Promise<void> {
    const { services, store } = this;
    const { tasks } = services.records;
    const [watch, known, stored] = [
      store.get(taskId),
      tasks.get(taskId)?.pullRequest,
      tasks.inputs(taskId).environment,
    ];
    if (!watch || !known?.isFollowed || !stored || (watch.notBefore ?? 0) > Date.now()) return;
    const environment = await withoutStalePaths(stored);
    const github = new GitHub(watch.repository, environment);
    let problem: string | null = null;
    try {
      const found = await github.read(`pulls/${known.number}`, pull);
      const tip = found.merged_at ? await this.mergedTip(taskId, found, watch, environment) : watch.pushed;
      transact(services, (transaction) => recordState(transaction, taskId, found, tip));
      if (found.state !== "open") return;
      problem = watch.messageId
        ? await this.endRound(taskId, environment)
        : this.beginRound(taskId, watch, await newsOf(github, found, watch.seen));
    } catch (error) {
      problem = messageOf(error);
      if (error instanceof GitHubError && error.retryAt) store.update(taskId, { notBefore: error.retryAt });
    }
    transact(services, (transaction) => changePullRequest(transaction, taskId, { problem }));
  }

  /** The commit that was merged, or the last one pushed if the task's repository lacks what others added on GitHub. */
  private async mergedTip(
    taskId: TaskId,
    { head }: Pull,
    { pushed }: Watch,
    environment: Environment,
  ): Promise<string> {
    const directory = this.services.records.tasks.get(taskId)?.directory;
    return (directory && (await new Git(directory, environment).commitOf(head.sha))) || pushed;
  }

  /** Sends the news to the agent. Returns the reason if it has to wait. */
  private beginRound(taskId: TaskId, watch: Watch, { forAgent, outside }: News): string | null {
    return transact(this.services, (transaction) => {
      const task = transaction.peek(taskId);
      if (!task?.pullRequest?.isFollowed) return null;
      const { pullRequest } = task;
      const outsideComments = [...watch.outsideComments, ...outside.values()].slice(-SHOWN_COMMENTS);
      const seen = [...watch.seen, ...outside.keys()];
      if (outside.size > 0) this.store.update(taskId, { outsideComments, seen });
      if (forAgent.size === 0) return null;
      if (pullRequest.rounds >= MOST_ROUNDS) return sentence("rounds_spent", { count: MOST_ROUNDS });
      if (!takesRound(task)) return sentence("news_waits");
      const message = { id: randomUUID(), text: roundMessage(pullRequest, [...forAgent.values()]), media: [] };
      this.store.update(taskId, { seen: [...seen, ...forAgent.keys()], messageId: message.id });
      changePullRequest(transaction, taskId, { rounds: pullRequest.rounds + 1 });
      sendMessage(transaction, { kind: "person" }, taskId, message);
      return null;
    });
  }

  /** Pushes the agent's answer once its turn has succeeded. Returns the reason if it refuses to. */
  private async endRound(taskId: TaskId, environment: Environment): Promise<string | null> {
    const { services } = this;
    const { tasks, reports } = services.records;
    const task = tasks.get(taskId);
    if (!task || isBusy(task) || isHeld(task)) return null;
    // A push by hand may have ended the round while GitHub was being read.
    if (!this.store.get(taskId)?.messageId) return null;
    const { stopReason, cancelled, incomplete } = reports.get(taskId, task.latestReportSeq) ?? {};
    const byHand = sentence("push_by_hand", { taskId });
    if (stopReason !== "turn_ended" || cancelled || incomplete)
      return sentence("unfinished_not_pushed", { cause: byHand });
    const { tree } = await presentWork(services, task);
    if (task.scripts?.verify && !standingPass(task, tree)) return sentence("unverified_not_pushed", { cause: byHand });
    this.notePush(taskId, (await pushWork(services, task, environment, tree ?? undefined)).commit);
    return null;
  }

  /** Any push ends the present round. */
  notePush(taskId: TaskId, pushed: string): void {
    this.store.update(taskId, { pushed, messageId: undefined });
  }
}
