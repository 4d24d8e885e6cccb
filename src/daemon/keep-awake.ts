import { type ChildProcess, spawn } from "node:child_process";
import type { Services } from "../tasks/index.ts";

/** Idle sleep takes minutes, so short turns need not start an inhibitor at all. */
const SETTLE_MS = 1000;

/** Each command prevents sleep until its `cat` sees the end of its input, which also happens if the daemon is killed. */
const inhibitor =
  process.platform === "darwin"
    ? ["caffeinate", "-i", "cat"]
    : ["systemd-inhibit", "--what=idle", "--who=Cockpit", "--why=A task is running", "cat"];

export function keepAwakeWhileBusy({ notifier, records, settings, log }: Services, hasOtherWork: () => boolean): void {
  const [program = "", ...args] = inhibitor;
  let holder: ChildProcess | undefined;
  let isScheduled = false;

  function adjust(): void {
    const isWanted =
      (records.tasks.list({ statuses: ["running"], limit: 1 }).length > 0 || hasOtherWork()) &&
      settings.get("keepAwake");
    if (isWanted) {
      // Where the system offers no inhibitor, there is nothing else to try.
      holder ??= spawn(program, args, { stdio: ["pipe", "ignore", "ignore"] }).on("error", () => {});
    } else {
      holder?.stdin?.destroy();
      holder = undefined;
    }
  }

  function schedule(): void {
    if (isScheduled) return;
    isScheduled = true;
    setTimeout(() => {
      isScheduled = false;
      try {
        adjust();
      } catch (error) {
        log.error("Could not decide whether to keep the machine awake", error);
      }
    }, SETTLE_MS);
  }

  notifier.listen(schedule);
  schedule();
}
