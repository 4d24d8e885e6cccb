// Requests over sockets that stay open, for a program that makes many calls. `node:http` would add half to each one's time.
import { once } from "node:events";
import type { Socket } from "node:net";
import { connectTo, type Exchange, parseResponse, watchForSilence } from "./exchange.ts";

/** Undefined until the head is whole. A long reply has no length, and ends as its socket closes. */
function sizeOf(response: Buffer): number | undefined {
  const headSize = response.indexOf("\r\n\r\n");
  if (headSize === -1) return undefined;
  const [, length = Infinity] = /^content-length: *(\d+)/im.exec(response.toString("latin1", 0, headSize)) ?? [];
  return headSize + 4 + Number(length);
}

/** The whole response, or what came of it before the socket closed. */
function responseOn(socket: Socket): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let received = 0;
  let size: number | undefined;
  return new Promise((resolve) => {
    function take(chunk: Buffer): void {
      chunks.push(chunk);
      received += chunk.length;
      size ??= sizeOf(Buffer.concat(chunks));
      if (size !== undefined && received >= size) finish();
    }
    function finish(): void {
      socket.off("data", take).off("close", finish);
      resolve(Buffer.concat(chunks));
    }
    socket.on("data", take).on("close", finish);
  });
}

/** A waiting call has a socket to itself. An idle one does not keep the program alive, and the daemon soon closes it. */
export class KeptSockets {
  private readonly idle = new Set<Socket>();

  readonly exchange = async (path: string, route: string, body: string, signal?: AbortSignal): Promise<Exchange> => {
    let socket: Socket;
    try {
      socket = this.takeIdle() ?? (await this.open(path));
    } catch (error) {
      return { kind: "refused", code: (error as NodeJS.ErrnoException).code ?? "" };
    }
    const leave = (): void => void socket.destroy();
    const head = `POST /v1/${route} HTTP/1.0\r\nConnection: keep-alive\r\nContent-Length: ${Buffer.byteLength(body)}`;
    signal?.addEventListener("abort", leave);
    if (signal?.aborted) leave();
    else socket.write(`${head}\r\n\r\n${body}`);
    let silent: Exchange | undefined;
    const stopWatching = watchForSilence(path, (error) => {
      silent = { kind: "silent", error };
      leave();
    });
    const response = await responseOn(socket);
    const result = silent ?? parseResponse(response);
    stopWatching();
    signal?.removeEventListener("abort", leave);
    if (result.kind === "replied" && socket.writable) this.idle.add(socket.unref());
    else leave();
    return result;
  };

  close(): void {
    for (const socket of this.idle) socket.destroy();
  }

  private takeIdle(): Socket | undefined {
    for (const socket of this.idle) {
      this.idle.delete(socket);
      if (socket.writable) return socket.ref();
    }
    return undefined;
  }

  private async open(path: string): Promise<Socket> {
    // After an error the socket closes, and that is what a call notices.
    const socket = connectTo(path).on("error", () => {});
    socket.on("close", () => this.idle.delete(socket));
    await once(socket, "connect");
    return socket;
  }
}
