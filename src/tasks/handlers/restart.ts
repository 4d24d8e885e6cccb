// The three ways to bring a task's process back: resume, retry-start and reconnect.
import { randomUUID } from "node:crypto";
import { mkdir, rmdir } from "node:fs/promises";
import { invalidArgument } from "../../contract/errors.ts";
import type { Call, Handlers } from "../../contract/handler.ts";
import type { Environment } from "../../contract/home.ts";
import type { CheckedInput } from "../../contract/operations/index.ts";
import type { TaskAnswer } from "../../contract/views.ts";
import { order } from "../../core/change.ts";
import { lose } from "../../core/failures.ts";
import { refuseResume, refuseRetry, resume, start } from "../../core/lifecycle.ts";
import { refuseCompleted, refuseFailedStart } from "../../core/refusals.ts";
import { needsResume, runOf, type Task, type Workplace } from "../../core/task.ts";
import { headOf } from "../../workspace/changes.ts";
import { isFolder, requireFolder } from "../../workspace/folders.ts";
import { Git } from "../../workspace/git.ts";
import { addWorktree, applyRescue, readRecipe } from "../../workspace/worktrees.ts";
import { checkFirstInput } from "../creation/input.ts";
import { environmentOf } from "../environment.ts";
import { findTask } from "../find.ts";
import { requireAgent } from "../programs.ts";
import type { Services } from "../services.ts";
import { applyRule, transact } from "../unit.ts";
import { answerFor, findAbleTask, taskOnce } from "./common.ts";

const PING_SECONDS = 5;

/** A worktree's set-up may take long, and is not waited for. */
const isPastLaunch = ({ process }: Task): boolean => process.kind !== "launching";

/** Puts a folder that Cockpit made back at the same path. */
async function restoreFolder(
  task: Task,
  environment: Environment,
): Promise<{ workplace: Workplace; warning?: string }> {
  const { workplace, directory } = task;
  if (workplace.kind === "temporary") await mkdir(directory, { recursive: true, mode: 0o700 });
  if (workplace.kind !== "worktree" || isFolder(workplace.worktree.path)) {
    requireFolder(directory, "Restore it, then try again.");
    return { workplace };
  }
  const { worktree, rescueRef } = workplace;
  const recipe = readRecipe(requireFolder(worktree.repository, "Restore that repository, then try again."));
  const git = new Git(worktree.path, environment);
  await addWorktree(git, { worktree, directory, recipe }, worktree.baseCommit);
  const warning = rescueRef ? await applyRescue(git, rescueRef) : undefined;
  return { workplace: { ...workplace, pendingSetup: recipe.setup, rescueRef: null }, warning };
}

async function resumeTask(
  services: Services,
  call: Call,
  { taskId, freshSession = false }: CheckedInput<"task.resume">,
): Promise<TaskAnswer> {
  const { id } = findTask(services, taskId);
  const warning = await call.onceSlowly<string | undefined>(async (commit) => {
    await services.supervisor.settled([id], call.signal);
    const task = findTask(services, id);
    refuseResume(task);
    const environment = await environmentOf(services, task, call);
    requireAgent(services, task.agentType, environment);
    const { workplace, warning } = await restoreFolder(task, environment);
    return commit(() =>
      transact(services, (unit) => {
        services.records.tasks.updateInputs(id, { environment });
        unit.update(id, { workplace });
        unit.apply(id, (change) => resume(change, freshSession));
        return warning;
      }),
    );
  });
  return answerFor(await taskOnce(services, call, id, isPastLaunch), warning);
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
  if (obstacle)
    throw invalidArgument(`Task ${task.id} ${obstacle}, so its folder cannot change. Leave --directory out.`);
}

async function placeForRetry(
  services: Services,
  task: Task,
  folder: string | undefined,
  environment: Environment,
): Promise<Partial<Task>> {
  if (folder === undefined) return { workplace: (await restoreFolder(task, environment)).workplace };
  refuseNewFolder(task);
  const directory = requireFolder(folder);
  // Its old temporary folder goes, unless something was put in it.
  if (task.workplace.kind === "temporary" && directory !== task.directory) await rmdir(task.directory).catch(() => {});
  const baseCommit = await headOf(new Git(directory, environment));
  return {
    directory,
    workplace: { kind: "given", baseCommit },
    projectId: services.projects.containing(directory)?.id ?? null,
  };
}

async function retryStart(
  services: Services,
  call: Call,
  input: CheckedInput<"task.retry-start">,
): Promise<TaskAnswer> {
  const { records } = services;
  const task = findTask(services, input.taskId);
  const { id } = task;
  const { instruction, command } = input;
  await call.onceSlowly<void>(async (commit) => {
    checkFirstInput(task.agentType, input);
    refuseRetry(task);
    const place = await placeForRetry(services, task, input.directory, await environmentOf(services, task, call));
    commit(() =>
      transact(services, (unit) => {
        refuseRetry(unit.task(id));
        unit.update(id, place);
        if (instruction !== undefined || command !== undefined) {
          const instructionId = instruction === undefined ? null : randomUUID();
          const media = records.messages.media(task.instructionId);
          records.messages.delete(task.instructionId);
          if (instructionId) records.messages.add(id, instructionId, { text: instruction ?? "", media });
          records.tasks.updateInputs(id, { command: command ?? null });
          unit.update(id, { instructionId, runsCommand: command !== undefined });
        }
        unit.apply(id, start);
      }),
    );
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
  await taskOnce(services, call, task.id, (now) => hasAnswered() || runOf(now) !== runOf(task), PING_SECONDS);
  return hasAnswered();
}

async function reconnect(services: Services, call: Call, reference: string): Promise<TaskAnswer> {
  const { id } = findAbleTask(services, reference, "reconnect");
  const task = await taskOnce(services, call, id, isPastLaunch);
  refuseCompleted(task);
  refuseFailedStart(task);
  const isSilent = task.process.kind === "live" && !(await answersPing(services, call, task));
  call.once(() =>
    applyRule(services, id, (change) => {
      if (isSilent && runOf(change.task) === runOf(task))
        lose(change, "The agent no longer answered, and was restarted.");
      if (needsResume(change.task)) resume(change, false);
    }),
  );
  return answerFor(await taskOnce(services, call, id, isPastLaunch));
}

export const restartHandlers = (
  services: Services,
): Handlers<"task.resume" | "task.retry-start" | "task.reconnect"> => ({
  "task.resume": (input, call) => resumeTask(services, call, input),
  "task.retry-start": (input, call) => retryStart(services, call, input),
  "task.reconnect": ({ taskId }, call) => reconnect(services, call, taskId),
});
