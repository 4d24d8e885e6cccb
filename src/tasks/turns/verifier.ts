// Runs the verification that a task's phase calls for. It may take long, so it stays out of the task's stored effects.
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { Rule } from "../../core/task/rule.ts";
import type { Task, TaskId, Verifying } from "../../core/task/task.ts";
import { finishVerification, repairRequest, reportVerified, standingPass } from "../../core/task/verification.ts";
import { discardScript } from "../../processes/script.ts";
import { checkOf, runCheck } from "../../workspaces/checks.ts";
import { transact } from "../commit/transaction.ts";
import type { Context } from "../context.ts";
import { RETRY_MS } from "../runs/follower.ts";
import { presentWork } from "../verification/files.ts";

export class Verifier {
  private readonly jobs = new Map<string, { stopping: AbortController; done: Promise<void> }>();

  constructor(private readonly context: Context) {}

  attendTo({ id: taskId, phase }: Task): void {
    if (phase.kind !== "verifying" || this.jobs.has(phase.id)) return;
    const stopping = new AbortController();
    this.jobs.set(phase.id, { stopping, done: this.persist(taskId, phase.id, stopping.signal) });
  }

  /** For a verification whose phase is over. */
  async end(id: string): Promise<void> {
    const job = this.jobs.get(id);
    job?.stopping.abort();
    await job?.done;
    await discardScript(this.folderOf(id));
    this.jobs.delete(id);
  }

  private folderOf(id: string): string {
    return join(this.context.paths.scripts, `verify-${id}`);
  }

  private async persist(taskId: TaskId, id: string, signal: AbortSignal): Promise<void> {
    for (let tries = 0; !signal.aborted; tries++) {
      try {
        return await this.verify(taskId, id, signal);
      } catch (error) {
        if (signal.aborted) return;
        if (tries === 0) this.context.log.error(`Could not verify task ${taskId}, and will keep trying`, error);
        await delay(RETRY_MS);
      }
    }
  }

  /** Applies the rule if the task still waits for this verification. */
  private whileDue<Result>(
    taskId: TaskId,
    id: string,
    ruleFor: (phase: Verifying) => Rule<Result>,
  ): Result | undefined {
    return transact(this.context, (transaction) => {
      const phase = transaction.peek(taskId)?.phase;
      return phase?.kind === "verifying" && phase.id === id ? transaction.apply(taskId, ruleFor(phase)) : undefined;
    });
  }

  /** Returns the files before the command, or nothing if no run is needed. */
  private async begin(task: Task, { id, isManual }: Verifying): Promise<Verifying["begun"]> {
    const { tree, isEmpty } = await presentWork(this.context, task);
    const pass = standingPass(task, tree);
    // A repair that undoes all the work must still show that the command passes.
    const hasNothingToShow = isEmpty && task.scripts?.verify?.isFromRecipe && !task.repairCount;
    return this.whileDue(task.id, id, (phase) => (change) => {
      if (!isManual && (pass || hasNothingToShow)) return void reportVerified(change, phase, pass);
      change.task.phase = { ...phase, begun: { tree } };
      return { tree };
    });
  }

  private async verify(taskId: TaskId, id: string, signal: AbortSignal): Promise<void> {
    const { context } = this;
    const { tasks, messages } = context.records;
    const task = tasks.get(taskId);
    if (task?.phase.kind !== "verifying" || task.phase.id !== id) return;
    const check = checkOf(task);
    const environment = tasks.inputs(taskId).environment ?? {};
    const begun = task.phase.begun ?? (await this.begin(task, task.phase));
    if (!check || !begun) return;
    const result = await runCheck(context, check, { folder: this.folderOf(id), environment, ...begun }, signal);
    const evidence = { result, leftTree: (await presentWork(context, task)).tree };
    const repairId = randomUUID();
    transact(context, (transaction) => {
      if (!transaction.peek(taskId)) return;
      // The message must be stored before the rule can deliver it.
      messages.add(taskId, repairId, { text: repairRequest(result), media: [] });
      const repairs = this.whileDue(
        taskId,
        id,
        (phase) => (change) => finishVerification(change, phase, evidence, repairId),
      );
      if (!repairs) messages.delete(repairId);
    });
  }
}
