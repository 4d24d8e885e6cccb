// One HTTP request on the daemon's socket. It uses a plain socket, as loading and running `node:http` would be a
// large part of a short command's time.
import { connect, type Socket } from "node:net";
import { basename, dirname } from "node:path";
import type { Reply } from "../contract/wire.ts";

const LONGEST_SOCKET_PATH = 100;

export type Exchange =
  | { kind: "replied"; reply: Reply }
  /** Nothing was sent. */
  | { kind: "refused"; code: string }
  /** The daemon may or may not have acted. */
  | { kind: "cut" };

/** Connecting is synchronous, so the working folder is another only for that instant. */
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

function parseResponse(response: Buffer): Exchange {
  try {
    // A body that was cut short is never valid JSON.
    return { kind: "replied", reply: JSON.parse(response.toString("utf8", response.indexOf("\r\n\r\n") + 4)) };
  } catch {
    return { kind: "cut" };
  }
}

export function exchange(socketPath: string, route: string, body: string, signal?: AbortSignal): Promise<Exchange> {
  return new Promise<Exchange>((resolve) => {
    const socket = connectTo(socketPath);
    const chunks: Buffer[] = [];
    const leave = (): void => void socket.destroy();
    let isConnected = false;
    signal?.addEventListener("abort", leave);
    socket.on("connect", () => {
      isConnected = true;
      const headers = `Content-Type: application/json\r\nContent-Length: ${Buffer.byteLength(body)}`;
      socket.write(`POST /v1/${route} HTTP/1.0\r\n${headers}\r\n\r\n${body}`);
    });
    socket.on("data", (chunk: Buffer) => chunks.push(chunk));
    socket.on("error", ({ code = "" }: NodeJS.ErrnoException) => isConnected || resolve({ kind: "refused", code }));
    socket.on("close", () => {
      signal?.removeEventListener("abort", leave);
      resolve(parseResponse(Buffer.concat(chunks)));
    });
  }).catch(({ code = "" }: NodeJS.ErrnoException) => ({ kind: "refused", code }));
}
