import { spawn } from "node:child_process";
import { once } from "node:events";
import { Connection } from "../../client/connection.ts";
import { findDaemon, killDaemon } from "../../client/daemon-process.ts";
import { daemonEnvironment } from "../../client/launch.ts";
import { programPath } from "../../contract/built.ts";
import { DaemonSilent } from "../../contract/errors.ts";
import { cockpitHome, markStopped, pathsIn } from "../../contract/home.ts";
import type { Input, Output } from "../../contract/operations/index.ts";

type Status = Output<"daemon.status">;

/** Calls the daemon only if it is already running. */
async function askIfRunning(route: string, body: object = {}): Promise<Status> {
  const connection = new Connection({ mayStart: false });
  const reply = await connection.tryOnce({ route, body, context: {} });
  return typeof reply === "object" ? (reply.data as Status) : { running: false, home: connection.paths.root };
}

/** Kills a daemon that does not answer. Any other failure is thrown again. */
async function killIfSilent(error: unknown, isStop = false): Promise<Status> {
  const paths = pathsIn(cockpitHome());
  const daemon = error instanceof DaemonSilent && findDaemon(paths);
  if (!daemon) throw error;
  if (isStop) markStopped(paths);
  await killDaemon(paths, daemon.pid);
  return { running: false, home: paths.root, pid: daemon.pid };
}

const stopForRestart = (): Promise<Status> => askIfRunning("daemon.restart").catch(killIfSilent);

export const daemonStatus = (): Promise<Status> => askIfRunning("daemon.status");

export async function startDaemon(): Promise<Status> {
  const connection = new Connection({ mayStart: true });
  const reply = await connection.sendWithRetry(() => ({ route: "daemon.status", body: {}, context: {} }));
  if (!reply) throw connection.unreachable();
  return reply.data as Status;
}

export async function stopDaemon(input: Input<"daemon.stop">): Promise<Status> {
  // Only a daemon can stop agents and record that, so one is started here if none is running.
  if (input.agents) await startDaemon().catch((error: unknown) => killIfSilent(error).then(startDaemon));
  return askIfRunning("daemon.stop", input).catch((error: unknown) => killIfSilent(error, true));
}

export async function restartDaemon(): Promise<Status> {
  await stopForRestart();
  return startDaemon();
}

/** Replaces any daemon that was started on demand with a child of this process, and waits until that child exits. */
export async function runInForeground(): Promise<undefined> {
  await stopForRestart();
  const daemon = spawn(process.execPath, [programPath("daemon")], {
    env: daemonEnvironment(new Connection().paths),
    stdio: ["ignore", "inherit", "inherit"],
  });
  for (const signal of ["SIGTERM", "SIGINT"] as const) process.on(signal, () => daemon.kill(signal));
  const [code] = (await once(daemon, "exit")) as [number | null];
  process.exitCode = code ?? 1;
}
