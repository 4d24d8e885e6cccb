import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join } from "node:path";
import type { HookRun } from "../../contract/operations/hooks.ts";
import { sentence } from "../../contract/sentences/index.ts";
import { entriesOf, isFolder } from "../../git/folders.ts";
import { messageOf } from "../../helpers/errors.ts";
import { ChangeNotifier, forgetScript, runScript, type Script, type Services } from "../../tasks/index.ts";
import { depthVariables } from "./depth.ts";
import type { HookEvent, HookStore } from "./store.ts";

/** Short of the 5 s that a stopping daemon waits, to leave time for ending the command. */
const QUIT_SECONDS = 4;

/** Carries out the stored runs: each hook's in order, and different hooks' side by side. */
export class HookRunner {
  private readonly working = new Map<string, { ending: AbortController; done: Promise<void> }>();
  /** The id of the run that each hook is carrying out. */
  private readonly current = new Map<string, string>();
  /** Announces a hook's id when one of its runs is added or ends. */
  readonly notifier = new ChangeNotifier();
  private state: "new" | "started" | "halted" = "new";

  constructor(
    private readonly services: Services,
    private readonly store: HookStore,
  ) {}

  start(): void {
    this.state = "started";
    // A daemon that dies just after it has recorded a run's end leaves the folder, which holds the event.
    for (const folder of entriesOf(this.root)) {
      if (this.store.run(basename(folder))?.status !== "pending") void forgetScript(folder);
    }
    for (const { id } of this.store.all()) this.attendTo(id);
  }

  attendTo(hookId: string): void {
    this.notifier.announce(hookId);
    if (this.state === "new" || this.working.has(hookId)) return;
    const ending = new AbortController();
    // Begun later, so that the commit which stored the event is not held up.
    const done = new Promise(setImmediate).then(() => this.drain(hookId, ending.signal));
    this.working.set(hookId, { ending, done });
  }

  /** Skips the runs that have not started. One that has, under this daemon or an earlier one, goes on. */
  skipWaiting(hookId: string): void {
    for (const run of this.store.pendingRuns(hookId)) {
      if (this.current.get(hookId) === run.id || existsSync(this.folderOf(run))) continue;
      this.store.finishRun({ ...run, status: "skipped", output: sentence("hook_switched_off") });
    }
    this.services.records.database.afterCommit(() => this.notifier.announce(hookId));
  }

  async end(hookId: string): Promise<void> {
    const work = this.working.get(hookId);
    work?.ending.abort(new Error(sentence("hook_ended")));
    await work?.done;
  }

  /**
   * Ends the running commands and records them as failed: one of them may be stopping the daemon, and must not run
   * again at the next start. Waiting events stay stored for the next daemon, and only `app.quit` is still run.
   */
  async halt(): Promise<void> {
    this.state = "halted";
    await Promise.all([...this.working.keys()].map((hookId) => this.end(hookId)));
  }

  async finished({ id, hookId }: HookRun, signal: AbortSignal): Promise<HookRun | undefined> {
    await this.notifier.until([hookId], () => this.store.run(id)?.status !== "pending", { signal });
    return this.store.run(id);
  }

  private async drain(hookId: string, signal: AbortSignal): Promise<void> {
    try {
      for (let next = this.store.nextToDo(hookId); next; next = this.store.nextToDo(hookId)) {
        if (signal.aborted || (this.state === "halted" && next.event.event !== "app.quit")) break;
        this.current.set(hookId, next.run.id);
        const command = this.commandFor(next.run, next.event);
        this.store.finishRun({ ...next.run, ...(await this.perform(command, signal)) });
        this.notifier.announce(hookId);
        await forgetScript(command.folder);
      }
    } catch (error) {
      this.services.log.error(`Could not record a run of ${hookId}; its next event tries again`, error);
    }
    this.current.delete(hookId);
    this.working.delete(hookId);
    this.notifier.announce(hookId);
  }

  private async perform(command: Script, signal: AbortSignal): Promise<Partial<HookRun>> {
    try {
      const { exitCode, output, problem, timedOut, durationMs } = await runScript(this.services.paths, command, signal);
      const status = timedOut ? "timed_out" : problem ? "failed" : "succeeded";
      return {
        status,
        exitCode,
        durationMs,
        output:
          exitCode === null
            ? `${output}\n${sentence("program_ended", { program: "The command", how: problem })}`.trim()
            : output,
      };
    } catch (error) {
      return { status: "failed", output: messageOf(error) };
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
        ...this.store.environmentOf(hook.id),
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
