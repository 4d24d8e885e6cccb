import type { Handlers } from "../../contract/handler.ts";
import { limits } from "../../contract/limits.ts";
import type { TurnView } from "../../contract/operations/work.ts";
import { sentence } from "../../contract/sentences/index.ts";
import { isRewound } from "../../core/task/bookmark.ts";
import type { Task } from "../../core/task/task.ts";
import { changedFiles } from "../../git/diff.ts";
import { leftOutWarning } from "../../git/files.ts";
import type { Environment } from "../../helpers/environment.ts";
import { joinSentences } from "../../helpers/text.ts";
import { excerptOf } from "../../store/messages.ts";
import { repositoryWith } from "../../workspaces/checkpoints.ts";
import { checkpointIn } from "../../workspaces/store.ts";
import { problemOf } from "../checkpoints/destination.ts";
import type { TurnChanges, TurnRecord } from "../checkpoints/store.ts";
import { environmentOf } from "../environment.ts";
import { findTask } from "../find.ts";
import type { Services } from "../services.ts";

const NO_CHANGES: TurnChanges = { files: [], fileCount: 0, additions: 0, deletions: 0 };

async function changesOf(
  services: Services,
  task: Task,
  record: TurnRecord,
  environment: Environment,
): Promise<TurnChanges> {
  const [before, after] = [checkpointIn(record.before), checkpointIn(record.after)];
  if (record.changes || !before || !after || before.tree === after.tree) return record.changes ?? NO_CHANGES;
  const repository = await repositoryWith(services, task.id, after, environment);
  const files = await changedFiles(repository, { from: before.tree, to: after.tree });
  const total = (field: "additions" | "deletions"): number => files.reduce((sum, file) => sum + (file[field] ?? 0), 0);
  const changes = {
    files: files.slice(0, limits.filesListedPerTurn),
    fileCount: files.length,
    additions: total("additions"),
    deletions: total("deletions"),
  };
  services.records.history.updateTurn(task.id, record.turn, { changes });
  return changes;
}

async function viewOf(
  services: Services,
  task: Task,
  record: TurnRecord,
  environment: Environment,
): Promise<Omit<TurnView, "prompt">> {
  const { turn, before, after } = record;
  const isRunning = turn === task.turnCount && task.phase.kind === "inTurn";
  const rewoundParts = (["files", "conversation"] as const).filter((part) => isRewound(task, part, turn));
  const problem = problemOf(record);
  return {
    turn,
    ...(await changesOf(services, task, record, environment)),
    usage: record.usage ?? null,
    hasCheckpoint: checkpointIn(before) !== null && (isRunning || checkpointIn(after) !== null),
    isRunning,
    rewound: rewoundParts.length > 0,
    rewoundParts,
    warning: joinSentences(
      problem && sentence("turn_without_checkpoint", { cause: problem }),
      leftOutWarning(sentence("not_stored"), checkpointIn(after)?.leftOut ?? []),
    ),
  };
}

export const turnListHandlers = (services: Services): Handlers<"task.turns"> => ({
  async "task.turns"({ taskId }, call) {
    const { history, conversation, messages, tasks } = services.records;
    await services.supervisor.settled([findTask(services, taskId).id], call.signal);
    const task = findTask(services, taskId);
    const environment = await environmentOf(services, task, call);
    const [records, prompts] = [history.turnsAfter(task.id, 0), conversation.promptsByTurn(task.id)];
    const command = excerptOf(tasks.inputs(task.id).command ?? "");
    const turns: TurnView[] = [];
    for (let turn = 1; turn <= task.turnCount; turn++) {
      const record = records.get(turn) ?? { turn };
      // What is typed into a terminal is not in the conversation.
      const prompt = prompts.get(turn) ?? (messages.excerpt(record.messageId ?? null) || (turn === 1 ? command : ""));
      turns.push({ ...(await viewOf(services, task, record, environment)), prompt });
    }
    return { taskId: task.id, turns, canUndoRewind: history.rewinds(task.id).some(({ canBeUndone }) => canBeUndone) };
  },
});
