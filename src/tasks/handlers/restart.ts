// The three ways to bring a task's process back: resume, retry-start and reconnect.

import { randomUUID } from "node:crypto";
import { rmdir } from "node:fs/promises";
import type { Call, Handlers } from "../../contract/handler.ts";
import type { CheckedInput } from "../../contract/operations/index.ts";
import { errorFor, sentence } from "../../contract/sentences/index.ts";
import type { TaskAnswer } from "../../contract/views.ts";
import { lose } from "../../core/task/failures.ts";
import { refuseResume, refuseRetry, resume, start } from "../../core/task/lifecycle.ts";
import { refuseCompleted, refuseFailedStart } from "../../core/task/refusals.ts";
import { order, type Rule } from "../../core/task/rule.ts";
import { needsResume, runOf, type Task, type TaskId } from "../../core/task/task.ts";
import { headOf } from "../../git/branches.ts";
import { requireFolder } from "../../git/folders.ts";
import { Git } from "../../git/git.ts";
import type { Environment } from "../../helpers/environment.ts";
import { guardedFor } from "../../processes/sandbox/guard.ts";
import { withFolderRestored } from "../../workspaces/make.ts";
import { reservePorts } from "../../workspaces/ports.ts";
import { requireAgent } from "../agent-setup/installed.ts";
import { setInMotion } from "../commands.ts";
import { applyRule, transact } from "../commit/transaction.ts";
import type { Transaction } from "../context.ts";
import { checkFirstInput } from "../creation/input.ts";
import { environmentOf } from "../environment.ts";
import { findTask } from "../find.ts";
import { sandboxAt } from "../sandbox/plan.ts";
import type { Services } from "../services.ts";
import { answerFor, findAbleTask, waitForTask } from "./common.ts";

const PING_SECONDS = 5;

/** A worktree's set-up may take long, and is not waited for. */
const isPastLaunch = ({ process }: Task): boolean => process.kind !== "launching";

async function resumeTask(
  services: Services,
  call: Call,
  { taskId, freshSession = false }: CheckedInput<"task.resume">,
): Promise<TaskAnswer> {
  const { id } = findTask(services, taskId);
  const warning = await call.onceSlowly<string | undefined>(async (commit) => {
    const found = findTask(services, id);
    refuseResume(found);
    const environment = await environmentOf(services, found, call);
    requireAgent(services, found.plannedAgentType ?? found.agentType, environment);
    return withFolderRestored(services, call, id, environment, (restore) =>
      commit(() =>
        transact(services, (transaction) => {
          const restoreWarning = restore(transaction);
          services.records.tasks.updateInputs(id, { environment });
          reservePorts(transaction, id);
          setInMotion(transaction, call.origin, id, (change) => resume(change, freshSession));
          return restoreWarning;
        }),
      ),
    );
  });
  return answerFor(await waitForTask(services, call, id, isPastLaunch), warning);
}

function refuseNewFolder(task: Task): void {
  const obstacles = {
    "is a child": task.parentId,
    "is a fork": task.isFork,
    "has a session": task.session,
    "has a worktree": task.workplace.kind === "worktree",
    "is a Master Agent or studio task": task.workplace.kind === "managed",
  };
  const obstacle = Object.entries(obstacles).find(([, holds]) => holds)?.[0];
  if (obstacle) throw errorFor("invalid_argument", "folder_is_fixed", { taskId: task.id, obstacle }, "directory");
}

async function newPlace(
  services: Services,
  task: Task,
  folder: string,
  environment: Environment,
): Promise<Partial<Task>> {
  refuseNewFolder(task);
  const directory = requireFolder(folder);
  // Its old temporary folder goes, unless something was put in it.
  if (task.workplace.kind === "temporary" && directory !== task.directory) await rmdir(task.directory).catch(() => {});
  const baseCommit = await headOf(new Git(directory, environment));
  const workplace = { kind: "given", baseCommit } as const;
  const place = { directory, workplace, projectId: services.projects.containing(directory)?.id ?? null };
  return { ...place, sandbox: task.sandbox && (await sandboxAt(services, task.sandbox, place, environment)) };
}

function replaceFirstInput(
  transaction: Transaction,
  id: TaskId,
  { instruction, command }: CheckedInput<"task.retry-start">,
): void {
  if (instruction === undefined && command === undefined) return;
  const { messages, tasks } = transaction.context.records;
  const earlierId = transaction.task(id).instructionId;
  const instructionId = instruction === undefined ? null : randomUUID();
  if (instructionId) messages.add(id, instructionId, { text: instruction ?? "", media: messages.media(earlierId) });
  messages.delete(earlierId);
  tasks.updateInputs(id, { command: command ?? null });
  transaction.update(id, { instructionId, runsCommand: command !== undefined });
}

async function retryStart(
  services: Services,
  call: Call,
  input: CheckedInput<"task.retry-start">,
): Promise<TaskAnswer> {
  const task = findTask(services, input.taskId);
  const { id } = task;
  await call.onceSlowly<void>(async (commit) => {
    checkFirstInput(task.agentType, input);
    refuseRetry(task);
    const environment = await environmentOf(services, task, call);
    const startIn = (place: (transaction: Transaction) => unknown): void =>
      commit(() =>
        transact(services, (transaction) => {
          refuseRetry(transaction.task(id));
          place(transaction);
          services.records.tasks.updateInputs(id, { environment: guardedFor(transaction.task(id), environment) });
          replaceFirstInput(transaction, id, input);
          setInMotion(transaction, call.origin, id, start);
        }),
      );
    if (input.directory === undefined) return withFolderRestored(services, call, id, environment, startIn);
    const place = await newPlace(services, task, input.directory, environment);
    startIn((transaction) => transaction.update(id, place));
  });
  return answerFor(findTask(services, id));
}

/** Any output after the ping counts as an answer. */
async function answersPing(services: Services, call: Call, task: Task): Promise<boolean> {
  await services.supervisor.settled([task.id], call.signal);
  const follower = services.supervisor.followerOf(task);
  const before = follower?.agentOffset;
  applyRule(services, task.id, (change) => order(change, { kind: "ping" }));
  const hasAnswered = (): boolean => follower?.agentOffset !== before;
  await waitForTask(services, call, task.id, (now) => hasAnswered() || runOf(now) !== runOf(task), PING_SECONDS);
  return hasAnswered();
}

async function reconnect(services: Services, call: Call, reference: string): Promise<TaskAnswer> {
  const { id } = findAbleTask(services, reference, "reconnect");
  const task = await waitForTask(services, call, id, isPastLaunch);
  refuseCompleted(task);
  refuseFailedStart(task);
  const isSilent = task.process.kind === "live" && !(await answersPing(services, call, task));
  if (needsResume(findTask(services, id))) return resumeTask(services, call, { taskId: id });
  const restart: Rule = (change) => {
    lose(change, sentence("agent_restarted"));
    resume(change, false);
  };
  call.once(() =>
    transact(services, (transaction) => {
      if (isSilent && runOf(transaction.task(id)) === runOf(task)) setInMotion(transaction, call.origin, id, restart);
    }),
  );
  return answerFor(await waitForTask(services, call, id, isPastLaunch));
}

export const restartHandlers = (
  services: Services,
): Handlers<"task.resume" | "task.retry-start" | "task.reconnect"> => ({
  "task.resume": (input, call) => resumeTask(services, call, input),
  "task.retry-start": (input, call) => retryStart(services, call, input),
  "task.reconnect": ({ taskId }, call) => reconnect(services, call, taskId),
});
