// Passes a sandbox's calls on to the daemon, under the name of the task that the sandbox belongs to.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { connect, type Socket } from "node:net";
import type { Door } from "../wire.ts";

const RESTART_MS = 1000;

/** Nothing inside can start a daemon, as the commands of other tasks do when they find none. */
function daemonStarter({ start }: Door): () => void {
  let startedAt = 0;
  return () => {
    if (!start || Date.now() - startedAt < RESTART_MS) return;
    startedAt = Date.now();
    const [program = "", ...args] = start.command;
    spawn(program, args, { env: start.environment, cwd: "/", stdio: "ignore" }).on("error", () => {});
  };
}

/** Listens for the proxy's CONNECT, and makes one of its own that names the caller. The daemon answers both. */
export async function openDoor(socketPath: string, door: Door): Promise<void> {
  const startDaemon = daemonStarter(door);
  const server = createServer((_request, response) => response.writeHead(405).end());
  server.on("connect", (_request, inside: Socket) => {
    const daemon = connect(door.daemonSocket);
    daemon.write(`CONNECT /${door.callerId} HTTP/1.1\r\n\r\n`);
    daemon.on("error", (error: NodeJS.ErrnoException) => {
      if (error.syscall === "connect") startDaemon();
      inside.destroy();
    });
    inside.on("error", () => {}).on("close", () => daemon.destroy());
    inside.pipe(daemon).pipe(inside);
  });
  await once(server.listen(socketPath), "listening");
}
