import { existsSync, mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join } from "node:path";
import type { Origin } from "../../contract/handler.ts";
import { HOOK_DEPTH_VARIABLE, hookDepthIn } from "../../contract/home.ts";
import type { HookRun } from "../../contract/operations/hooks.ts";
import { joinLines, saidOf, sentence, withFacts } from "../../contract/sentences/index.ts";
import type { Report } from "../../contract/views.ts";
import { entriesOf, isFolder } from "../../git/folders.ts";
import { ChangeNotifier } from "../../helpers/concurrency.ts";
import type { Environment } from "../../helpers/environment.ts";
import { forgetScript, runScript, type Script } from "../../processes/script.ts";
import type { Cause, Records, Services } from "../../tasks/index.ts";
import type { HookEvent, HookStore } from "./store.ts";

export const DEEPEST_CHAIN = 5;

/** The hook's `cockpit` commands send it with each call, and a task or Fleet run that the hook starts inherits it. */
const depthVariables = ({ depth }: HookRun): Environment => ({ [HOOK_DEPTH_VARIABLE]: String(depth + 1) });

const messageKey = (messageId: string): string => `hook-depth:${messageId}`;
const reportKey = (taskId: string, seq: number): string => `hook-depth:${taskId}:${seq}`;

export function depthOfTask({ tasks, receipts }: Records, taskId: string, report: Report | null): number {
  const keys = report ? [reportKey(taskId, report.seq), ...report.messageIds.map(messageKey)] : [];
  const noted = keys.map((key) => receipts.find<number>(key)?.result ?? 0);
  return Math.max(hookDepthIn(tasks.inputs(taskId).environment), ...noted);
}

/** Notes the depth of a hook that sets an existing task to work, for the report that will follow. */
export function noteDepth({ receipts }: Records, origin: Origin, cause: Cause): void {
  if (origin.kind !== "hook") return;
  const key = "messageId" in cause ? messageKey(cause.messageId) : reportKey(cause.taskId, cause.reportSeq);
  receipts.save(key, origin.depth);
}

/** Short of the 5 s that a stopping daemon waits, to leave time for ending the command. */
const QUIT_SECONDS = 4;

interface HookJob {
  kind: "hook";
  runId: string;
  isQuit: boolean;
}

const laneOf = (hookId: string): string => `hook:${hookId}`;

/** Carries out the stored runs: each hook's in order, and different hooks' side by side. */
export class HookRunner {
  /** Announces a hook's id when one of its runs is added or ends. */
  readonly notifier = new ChangeNotifier();

  constructor(
    private readonly services: Services,
    private readonly store: HookStore,
  ) {
    services.jobs.define<HookJob>("hook", ({ body }, signal) => this.run(body.runId, signal));
  }

  /** A daemon that dies just after it has recorded a run's end leaves the folder, which holds the event. */
  start(): void {
    for (const folder of entriesOf(this.root)) {
      if (this.store.run(basename(folder))?.status !== "pending") void forgetScript(folder);
    }
  }

  add({ id: runId, hookId, event, status }: HookRun): void {
    const body: HookJob = { kind: "hook", runId, isQuit: event === "app.quit" };
    if (status === "pending") this.services.records.jobs.add({ lane: laneOf(hookId), subject: hookId, body });
    this.announce(hookId);
  }

  /** Skips the runs that have not started. One that has, under this daemon or an earlier one, goes on. */
  skipWaiting(hookId: string): void {
    for (const run of this.store.pendingRuns(hookId).filter((one) => !existsSync(this.folderOf(one)))) {
      this.store.finishRun({ ...run, status: "skipped", ...withFacts("output", sentence("hook_switched_off")) });
    }
    this.announce(hookId);
  }

  async end(hookId: string): Promise<void> {
    this.services.records.jobs.drop(laneOf(hookId));
    await this.services.jobs.stopped(({ subject }) => subject === hookId);
    this.announce(hookId);
  }

  /**
   * Ends the running commands and records them as failed: one of them may be stopping the daemon, and must not run
   * again at the next start. Waiting events stay stored for the next daemon, and only `app.quit` is still run.
   */
  halt(): Promise<void> {
    return this.services.jobs.halt(({ body }) => body.kind === "hook" && !(body as HookJob).isQuit, "hook_ended");
  }

  async finished({ id, hookId }: HookRun, signal: AbortSignal): Promise<HookRun | undefined> {
    await this.notifier.until([hookId], () => this.store.run(id)?.status !== "pending", { signal });
    return this.store.run(id);
  }

  private announce(hookId: string): void {
    this.services.records.database.afterCommit(() => this.notifier.announce(hookId));
  }

  private async run(runId: string, signal: AbortSignal): Promise<void> {
    // Begun later, so that the command which caused the event is not held up.
    await new Promise(setImmediate);
    const pending = this.store.pendingRun(runId);
    if (!pending) return;
    const command = this.commandFor(pending.run, pending.event);
    // The folder marks the run as started.
    mkdirSync(command.folder, { recursive: true, mode: 0o700 });
    this.store.finishRun({ ...pending.run, ...(await this.perform(command, signal)) });
    this.announce(pending.run.hookId);
    await forgetScript(command.folder);
  }

  private async perform(command: Script, signal: AbortSignal): Promise<Partial<HookRun>> {
    try {
      const { exitCode, output, problem, timedOut, durationMs } = await runScript(this.services.paths, command, signal);
      const status = timedOut ? "timed_out" : problem ? "failed" : "succeeded";
      const ending = sentence("program_ended", { program: sentence("the_command"), how: problem });
      const said = exitCode === null ? joinLines(output.trimStart(), ending) : output;
      return { status, exitCode, durationMs, ...withFacts("output", said) };
    } catch (error) {
      return { status: "failed", ...withFacts("output", saidOf(error)) };
    }
  }

  private get root(): string {
    return join(this.services.paths.root, "hook-runs");
  }

  private folderOf({ id }: HookRun): string {
    return join(this.root, id);
  }

  private commandFor(run: HookRun, event: HookEvent): Script {
    const hook = this.store.find(run.hookId);
    const { task } = event;
    return {
      folder: this.folderOf(run),
      script: hook.run,
      input: `${JSON.stringify(event)}\n`,
      // A completed task's folder may be about to go.
      directory: task && task.status !== "completed" && isFolder(task.directory) ? task.directory : homedir(),
      environment: {
        ...this.store.read(hook.id, "environment"),
        ...depthVariables(run),
        COCKPIT_EVENT: event.event,
        COCKPIT_EVENT_ID: event.eventId,
        COCKPIT_TASK_ID: task?.id ?? "",
        COCKPIT_TASK_NAME: task?.name.replaceAll("\0", "") ?? "",
      },
      seconds: event.event === "app.quit" ? Math.min(hook.timeout, QUIT_SECONDS) : hook.timeout,
      sparesLeftovers: true,
    };
  }
}
