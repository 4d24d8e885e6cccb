// A daemon on a wall clock that the test moves.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { dirname, join } from "node:path";
import { MARK_VARIABLE, SUPERVISOR_MARK } from "../../src/helpers/environment.ts";
import { writeWhole } from "../../src/helpers/files.ts";
import type { Cockpit } from "../kit/cockpit.ts";
import { cliPath, repositoryRoot } from "../kit/machine.ts";

export function clockOf(cockpit: Cockpit) {
  const { root } = cockpit.machine;
  return {
    moveTo: (time: string) => writeWhole(root, "clock", String(Date.parse(time) - Date.now())),
    /** With a trap of `chaos/trap.cjs`, the daemon kills itself there. */
    async startDaemon(trap?: { point: string; passes: number }) {
      const preloads = [
        join(import.meta.dirname, "clock.cjs"),
        ...(trap ? [join(repositoryRoot, "chaos/trap.cjs")] : []),
      ];
      const env = {
        ...cockpit.environment,
        [MARK_VARIABLE]: SUPERVISOR_MARK,
        CLOCK_FILE: join(root, "clock"),
        CHAOS_TRAP: JSON.stringify(trap),
      };
      const args = [...preloads.flatMap((path) => ["--require", path]), join(dirname(cliPath), "daemon.cjs")];
      const daemon = spawn(process.execPath, args, { env, stdio: ["ignore", "pipe", "ignore", "pipe"] });
      const exited = once(daemon, "exit");
      await Promise.race([once(daemon.stdout, "data"), exited]);
      return { exited };
    },
  };
}
