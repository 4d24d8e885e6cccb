// A daemon that kills itself at a chosen point of `chaos/trap.cjs`.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { MARK_VARIABLE, SUPERVISOR_MARK } from "../../src/helpers/environment.ts";
import type { Cockpit } from "./cockpit.ts";
import { cliPath, repositoryRoot } from "./machine.ts";
import { isAlive } from "./processes.ts";

/** Replaces the present daemon. `ended` settles with whether the trap was what killed the new one. */
export async function startTrappedDaemon(cockpit: Cockpit, point: string, passes = 0) {
  if (existsSync(join(cockpit.home, "cli-runtime.json")) && isAlive(cockpit.daemonPid)) await cockpit.killDaemon();
  const args = ["--require", join(repositoryRoot, "chaos", "trap.cjs"), join(dirname(cliPath), "daemon.cjs")];
  const env = {
    ...cockpit.environment,
    [MARK_VARIABLE]: SUPERVISOR_MARK,
    CHAOS_TRAP: JSON.stringify({ point, passes }),
  };
  const daemon = spawn(process.execPath, args, { env, stdio: ["ignore", "pipe", "ignore", "pipe"] });
  const ended = Promise.all([text(daemon.stdio[3]), once(daemon, "exit")]).then(([reached]) => reached === point);
  await once(daemon.stdout, "data");
  return { pid: daemon.pid, ended };
}
