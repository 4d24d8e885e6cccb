import { spawn } from "node:child_process";
import { once } from "node:events";
import { Connection } from "../../client/connection.ts";
import { daemonArguments, daemonEnvironment } from "../../client/launch.ts";
import type { Input, Output } from "../../contract/operations/index.ts";

type Status = Output<"daemon.status">;

/** Calls the daemon only if it is already running. */
async function askIfRunning(route: string, body: object = {}): Promise<Status> {
  const connection = new Connection({ mayStart: false });
  const reply = await connection.tryOnce({ route, body, context: {} });
  return typeof reply === "object" ? (reply.data as Status) : { running: false, home: connection.paths.root };
}

export const daemonStatus = (): Promise<Status> => askIfRunning("daemon.status");

export async function startDaemon(): Promise<Status> {
  const connection = new Connection({ mayStart: true });
  const reply = await connection.persist(() => ({ route: "daemon.status", body: {}, context: {} }));
  if (!reply) throw connection.unreachable();
  return reply.data as Status;
}

export async function stopDaemon(input: Input<"daemon.stop">): Promise<Status> {
  // Only a daemon can stop agents and record that, so one is started here if none is running.
  if (input.agents) await startDaemon();
  return askIfRunning("daemon.stop", input);
}

export async function restartDaemon(): Promise<Status> {
  await askIfRunning("daemon.restart");
  return startDaemon();
}

/** Replaces any daemon that was started on demand with a child of this process, and waits until that child exits. */
export async function runInForeground(): Promise<undefined> {
  await askIfRunning("daemon.restart");
  const daemon = spawn(process.execPath, daemonArguments(), {
    env: daemonEnvironment(new Connection().paths),
    stdio: ["ignore", "inherit", "inherit"],
  });
  for (const signal of ["SIGTERM", "SIGINT"] as const) process.on(signal, () => daemon.kill(signal));
  const [code] = (await once(daemon, "exit")) as [number | null];
  process.exitCode = code ?? 1;
}
