import type { OutsideComment } from "../../contract/operations/finishing.ts";
import { withFacts } from "../../contract/sentences/said.ts";
import type { PullRequest } from "../../contract/views.ts";
import type { TaskId } from "../../core/task/task.ts";
import { withLanding } from "../../core/workspace/workspace.ts";
import type { Database } from "../../store/database.ts";
import type { Transaction } from "../../tasks/index.ts";
import type { Repository } from "./github.ts";
import type { Pull } from "./news.ts";

/** What following a pull request has to remember. What users see of it is on the task. */
export interface Watch {
  repository: Repository;
  /** The commit that Cockpit last pushed. */
  pushed: string;
  /** The checks and comments that have been passed on or shown. */
  seen: string[];
  outsideComments: OutsideComment[];
  /** A round is one message of news to the agent and the push of its answer. This is set between the two. */
  messageId?: string;
  /** The end of a rate limit. */
  notBefore?: number;
}

export class WatchStore {
  constructor(private readonly database: Database) {}

  get(taskId: TaskId): Watch | undefined {
    return this.database.document("SELECT body FROM pull_requests WHERE task_id = ?", taskId);
  }

  save(taskId: TaskId, watch: Watch): void {
    this.database.run("REPLACE INTO pull_requests SELECT id, ? FROM tasks WHERE id = ?", JSON.stringify(watch), taskId);
  }

  /** Changes only these fields, as a push may have changed the others while GitHub was being read. */
  update(taskId: TaskId, changes: Partial<Watch>): void {
    const watch = this.get(taskId);
    if (watch) this.save(taskId, { ...watch, ...changes });
  }
}

export function changePullRequest(transaction: Transaction, taskId: TaskId, changes: Partial<PullRequest>): void {
  const before = transaction.peek(taskId)?.pullRequest;
  const after = before && { ...before, ...changes };
  if (JSON.stringify(after) !== JSON.stringify(before)) transaction.update(taskId, { pullRequest: after });
}

/** A merge counts as a landing of `tip`, whose files are `tree`. */
export function recordState(
  transaction: Transaction,
  taskId: TaskId,
  found: Pull,
  { tip, tree }: { tip: string; tree?: string },
): void {
  const { state, merged_at: mergedAt, merge_commit_sha: commit } = found;
  if (state === "open") return changePullRequest(transaction, taskId, { state });
  const ended = { isFollowed: false, ...withFacts("problem", null) };
  changePullRequest(transaction, taskId, { state: mergedAt ? "merged" : state, ...ended });
  if (mergedAt)
    transaction.context.records.workspaces.change(taskId, (workspace) =>
      withLanding(workspace, { tip, commit: commit ?? tip }, tree),
    );
}
