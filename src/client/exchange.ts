// One HTTP request on the daemon's socket, without `node:http`, which would be a large part of a command's time.
import { connect, type Socket } from "node:net";
import { basename, dirname } from "node:path";
import type { Reply } from "../contract/wire.ts";
import { doorIn, tunnelThrough } from "./door.ts";

const LONGEST_SOCKET_PATH = 100;

export type Exchange =
  | { kind: "replied"; reply: Reply }
  /** Nothing was sent. */
  | { kind: "refused"; code: string }
  /** The daemon may or may not have acted. */
  | { kind: "cut" };

/** A socket's path has a length limit, so a longer one is reached from its own folder, which is entered for an instant. */
export function connectTo(path: string): Socket {
  if (Buffer.byteLength(path) <= LONGEST_SOCKET_PATH) return connect(path);
  const original = process.cwd();
  process.chdir(dirname(path));
  try {
    return connect(basename(path));
  } finally {
    process.chdir(original);
  }
}

/** Sends the request, and returns all that came back. It throws only if it could not connect. */
async function send(socket: Socket, request: string, signal?: AbortSignal): Promise<Buffer> {
  const chunks: Buffer[] = [];
  const leave = (): void => void socket.destroy();
  signal?.addEventListener("abort", leave);
  if (signal?.aborted) leave();
  else socket.write(request);
  return new Promise<Buffer>((resolve, reject) => {
    socket.on("data", (chunk: Buffer) => chunks.push(chunk));
    socket.on("error", (error: NodeJS.ErrnoException) => error.syscall === "connect" && reject(error));
    socket.on("close", () => resolve(Buffer.concat(chunks)));
  }).finally(() => signal?.removeEventListener("abort", leave));
}

export function parseResponse(response: Buffer): Exchange {
  try {
    // A body that was cut short is never valid JSON.
    const text = response.toString();
    return { kind: "replied", reply: JSON.parse(text.slice(text.indexOf("\r\n\r\n"))) };
  } catch {
    return { kind: "cut" };
  }
}

export async function exchange(
  socketPath: string,
  route: string,
  body: string,
  signal?: AbortSignal,
): Promise<Exchange> {
  const request = `POST /v1/${route} HTTP/1.0\r\nContent-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`;
  try {
    const door = doorIn(dirname(socketPath));
    return parseResponse(await send(door ? await tunnelThrough(door) : connectTo(socketPath), request, signal));
  } catch (error) {
    return { kind: "refused", code: (error as NodeJS.ErrnoException).code ?? "" };
  }
}
