// Runs the verification that a task's phase calls for.

import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type { Change } from "../../core/task/rule.ts";
import type { Task, TaskId, Verifying } from "../../core/task/task.ts";
import { finishVerification, repairRequest, startVerification } from "../../core/task/verification.ts";
import { discardScript } from "../../processes/script.ts";
import { checkOf, runCheck, standingPass } from "../../workspaces/checks.ts";
import { transact } from "../commit/transaction.ts";
import type { Context } from "../context.ts";
import { taskVariables } from "../environment.ts";
import { presentWork } from "../present-work.ts";
import { taskLane, type VerifyJob, verificationLane } from "../records.ts";

const folderOf = ({ paths }: Context, id: string): string => join(paths.scripts, `verify-${id}`);

/** Applies the rule if the task still waits for this verification. */
const whileDue = <Result>(
  context: Context,
  taskId: TaskId,
  id: string,
  rule: (change: Change, phase: Verifying) => Result,
): Result | undefined =>
  transact(context, (transaction) => {
    const phase = transaction.peek(taskId)?.phase;
    const isDue = phase?.kind === "verifying" && phase.id === id;
    return isDue ? transaction.apply(taskId, (change) => rule(change, phase)) : undefined;
  });

/** Returns the files before the command, or nothing if no run is needed. */
async function begin(context: Context, task: Task, id: string): Promise<Verifying["begun"]> {
  const work = await presentWork(context, task);
  const pass = standingPass(context, task.workspace, work.tree);
  return whileDue(context, task.id, id, (change, phase) => startVerification(change, phase, work, pass));
}

async function verify(context: Context, taskId: TaskId, id: string, signal: AbortSignal): Promise<void> {
  const { tasks, messages } = context.records;
  // An earlier verification's command must have ended, and the turn's checkpoint been taken.
  await context.jobs.settled([taskLane(taskId)], signal);
  const task = tasks.get(taskId);
  if (task?.phase.kind !== "verifying" || task.phase.id !== id) return;
  const check = checkOf(task.workspace, taskVariables(task));
  const environment = tasks.inputs(taskId).environment ?? {};
  const begun = task.phase.begun ?? (await begin(context, task, id));
  if (!check || !begun) return;
  const result = await runCheck(context, check, { folder: folderOf(context, id), environment, ...begun }, signal);
  const evidence = { result, leftTree: (await presentWork(context, task)).tree };
  const repairId = randomUUID();
  transact(context, (transaction) => {
    if (!transaction.peek(taskId)) return;
    // The message must be stored before the rule can deliver it.
    messages.add(taskId, repairId, { text: repairRequest(result), media: [] });
    const repairs = whileDue(context, taskId, id, (change, phase) =>
      finishVerification(change, phase, evidence, repairId),
    );
    if (!repairs) messages.delete(repairId);
  });
}

export function defineVerification(context: Context): void {
  const { jobs } = context;
  jobs.define<VerifyJob>("verify", ({ subject, body }, signal) => verify(context, subject, body.id, signal));
  jobs.define<VerifyJob>("endVerification", async ({ body: { id } }) => {
    await jobs.stopped(({ lane }) => lane === verificationLane(id));
    await discardScript(folderOf(context, id));
  });
}
