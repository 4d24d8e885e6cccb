// One HTTP request on the daemon's socket, without `node:http`, which would be a large part of a command's time.

import { existsSync, readFileSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { basename, dirname } from "node:path";
import { DaemonSilent } from "../contract/errors.ts";
import { DOOR_FILE, pathsIn } from "../contract/home.ts";
import type { Reply } from "../contract/wire.ts";

const LONGEST_SOCKET_PATH = 100;
/** The watch for a frozen daemon starts only after this long, so that most calls never load it. */
const UNWATCHED_MS = 1000;

export type Exchange =
  | { kind: "replied"; reply: Reply }
  /** Nothing was sent. */
  | { kind: "refused"; code: string }
  /** The daemon may or may not have acted. */
  | { kind: "cut" }
  /** The request was sent, and the daemon may still act on it. */
  | { kind: "silent"; error: DaemonSilent };

/** A socket's path has a length limit, so a longer one is reached from its own folder, which is entered for an instant. */
function connectTo(path: string): Socket {
  if (Buffer.byteLength(path) <= LONGEST_SOCKET_PATH) return connect(path);
  const original = process.cwd();
  process.chdir(dirname(path));
  try {
    return connect(basename(path));
  } finally {
    process.chdir(original);
  }
}

/** A sandbox hides the daemon's socket, and has a proxy in its place. This is the proxy's address, or null outside one. */
export function doorIn(home: string): string | null {
  const path = `${home}/${DOOR_FILE}`;
  return existsSync(path) ? readFileSync(path, "utf8") : null;
}

/** `opened` settles once the daemon has answered, so its failure means that nothing was sent. */
function tunnelThrough(door: string, signal?: AbortSignal): { socket: Socket; opened: Promise<void> } {
  const [address = "", host] = door.split(" ");
  const { port, username, password } = new URL(address);
  const credentials = btoa(`${decodeURIComponent(username)}:${password}`);
  const socket = connect({ port: Number(port), host: "127.0.0.1", signal });
  socket.write(`CONNECT ${host}:80 HTTP/1.1\r\nProxy-Authorization: Basic ${credentials}\r\n\r\n`);
  const opened = new Promise<void>((resolve, reject) => {
    socket.once("data", (head: Buffer) => (/^\S+ 200/.test(head.toString()) ? resolve() : socket.destroy()));
    socket.on("error", reject).on("close", () => reject(new Error("No daemon answered")));
  });
  return { socket, opened };
}

/** Sends the request, and returns all that came back. It throws only if it cannot connect or the daemon is silent. */
async function send(socket: Socket, request: string, signal?: AbortSignal): Promise<Buffer> {
  const chunks: Buffer[] = [];
  const leave = (): void => void socket.destroy();
  signal?.addEventListener("abort", leave);
  if (signal?.aborted) leave();
  else socket.write(request);
  return new Promise<Buffer>((resolve, reject) => {
    socket.on("data", (chunk: Buffer) => chunks.push(chunk));
    socket.on("error", (error: NodeJS.ErrnoException) => {
      if (error.syscall === "connect" || error instanceof DaemonSilent) reject(error);
    });
    socket.on("close", () => resolve(Buffer.concat(chunks)));
  }).finally(() => signal?.removeEventListener("abort", leave));
}

function parseResponse(response: Buffer): Exchange {
  try {
    // A body that was cut short is never valid JSON.
    const text = response.toString();
    return { kind: "replied", reply: JSON.parse(text.slice(text.indexOf("\r\n\r\n"))) };
  } catch {
    return { kind: "cut" };
  }
}

/** Destroys the socket with a `DaemonSilent` if the daemon stops answering altogether. */
function watchForSilence(socket: Socket, socketPath: string): void {
  async function watch(): Promise<void> {
    const closed = new AbortController();
    socket.once("close", () => closed.abort());
    const { watchDaemon } = await import("./silence.ts");
    const ping = async (): Promise<boolean> =>
      (await exchange(socketPath, "daemon.status", "{}", closed.signal, false)).kind === "replied";
    await watchDaemon(pathsIn(dirname(socketPath)), ping, closed.signal);
  }
  const giveUp = (error: unknown): unknown => error instanceof DaemonSilent && socket.destroy(error);
  const timer = setTimeout(() => watch().catch(giveUp), UNWATCHED_MS);
  socket.once("close", () => clearTimeout(timer));
}

export async function exchange(
  socketPath: string,
  route: string,
  body: string,
  signal?: AbortSignal,
  isWatched = true,
): Promise<Exchange> {
  const request = `POST /v1/${route} HTTP/1.0\r\nContent-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`;
  try {
    const door = doorIn(dirname(socketPath));
    const tunnel = door ? tunnelThrough(door, signal) : null;
    const socket = tunnel?.socket ?? connectTo(socketPath);
    if (isWatched) watchForSilence(socket, socketPath);
    if (tunnel) await tunnel.opened;
    return parseResponse(await send(socket, request, signal));
  } catch (error) {
    if (error instanceof DaemonSilent) return { kind: "silent", error };
    return { kind: "refused", code: (error as NodeJS.ErrnoException).code ?? "" };
  }
}
