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

/** Where the body starts and ends, from the first bytes of a response. */
function extentOf(first: Buffer): { start: number; end: number } {
  const start = first.indexOf("\r\n\r\n") + 4;
  const [, length = ""] = first.toString("latin1", 0, start).split("content-length: ");
  return { start, end: start + Number.parseInt(length, 10) };
}

export function exchange(socketPath: string, route: string, body: string, signal?: AbortSignal): Promise<Exchange> {
  return new Promise<Exchange>((resolve) => {
    const socket = connectTo(socketPath);
    const chunks: Buffer[] = [];
    const leave = (): void => void socket.destroy();
    let received = 0;
    signal?.addEventListener("abort", leave);
    socket.write(`POST /v1/${route} HTTP/1.0\r\nContent-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
    socket.on("data", (chunk: Buffer) => {
      const { start, end } = extentOf(chunks[0] ?? chunk);
      chunks.push(chunk);
      received += chunk.length;
      if (received >= end)
        resolve({ kind: "replied", reply: JSON.parse(Buffer.concat(chunks).toString("utf8", start)) });
    });
    socket.on(
      "error",
      ({ code = "", syscall }: NodeJS.ErrnoException) => syscall === "connect" && resolve({ kind: "refused", code }),
    );
    socket.on("close", () => {
      signal?.removeEventListener("abort", leave);
      resolve({ kind: "cut" });
    });
  }).catch(({ code = "" }: NodeJS.ErrnoException) => ({ kind: "refused", code }));
}
