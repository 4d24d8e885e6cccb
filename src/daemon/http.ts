import { once, setMaxListeners } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { decodeJson } from "../contract/decode.ts";
import { CockpitError, exitStatusOf, type Failure, invalidArgument, toFailure } from "../contract/errors.ts";
import { limits, textTooLarge } from "../contract/limits.ts";
import type { Reply } from "../contract/wire.ts";
import { MB } from "../helpers/bytes.ts";
import { pacer } from "../helpers/concurrency.ts";
import { jsonPartsOf } from "../helpers/lazy.ts";
import { TextGone } from "../store/conversation.ts";
import { sandboxDenied } from "../tasks/index.ts";
import { type Dispatch, readRequest } from "./dispatch.ts";
import type { EventReader, Events } from "./events.ts";
import type { Lifetime } from "./lifetime.ts";
import { log } from "./log.ts";

const LONGEST_WHOLE_REPLY = MB;

function httpStatusOf({ code }: Failure): number {
  if (code.endsWith("_not_found")) return 404;
  if (code === "not_signed_in") return 401;
  if (code === "internal_error" || code === "storage_error") return 500;
  return { 1: 400, 3: 409, 7: 503 }[exitStatusOf[code]];
}

function drainedOrClosed(response: ServerResponse): Promise<void> {
  return new Promise((resolve) => {
    const settle = (): void => {
      response.off("drain", settle).off("close", settle);
      resolve();
    };
    response.on("drain", settle).on("close", settle);
  });
}

export async function readBody(request: IncomingMessage, maxBytes: number): Promise<unknown> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size <= maxBytes) chunks.push(chunk);
  }
  if (size > maxBytes) throw textTooLarge("The request", maxBytes);
  return size === 0 ? {} : decodeJson(Buffer.concat(chunks), "The request");
}

/** A long reply has no length, and is read from the store no faster than its client takes it. */
export async function sendReply(response: ServerResponse, reply: Reply): Promise<void> {
  const pace = pacer();
  response.statusCode = reply.ok ? 200 : httpStatusOf(reply);
  response.setHeader("content-type", "application/json");
  let unsent = "";
  for (const { text } of jsonPartsOf(reply)) {
    unsent += text;
    if (!response.headersSent && unsent.length <= LONGEST_WHOLE_REPLY) continue;
    if (response.destroyed) return;
    if (!response.write(unsent)) await drainedOrClosed(response);
    unsent = "";
    await pace();
  }
  if (!response.headersSent) response.setHeader("content-length", Buffer.byteLength(unsent));
  response.end(unsent);
}

/** Cockpit's own faults are logged too. */
export function failureOf(error: unknown, what: string | undefined): Failure {
  const failure = toFailure(error);
  if (httpStatusOf(failure) === 500) log.error(`${what} failed`, error);
  return failure;
}

export const answering =
  (route: (request: IncomingMessage, response: ServerResponse) => Promise<void>) =>
  (request: IncomingMessage, response: ServerResponse): void =>
    void route(request, response).catch((error: unknown) => {
      // A client asks again when its reply is cut off.
      if (error instanceof TextGone) return void response.destroy();
      const failure = failureOf(error, request.url);
      if (response.headersSent) response.end();
      else void sendReply(response, failure);
    });

/** Fires when the client leaves or the daemon stops. */
function signalFor(response: ServerResponse, stopSignal: AbortSignal): AbortSignal {
  const controller = new AbortController();
  const onStop = (): void => controller.abort(stopSignal.reason);
  stopSignal.addEventListener("abort", onStop);
  if (stopSignal.aborted) onStop();
  response.once("close", () => {
    stopSignal.removeEventListener("abort", onStop);
    if (!response.writableEnded) controller.abort(new CockpitError("cockpit_unreachable", "The client has left."));
  });
  return controller.signal;
}

/** Writes the events to an HTTP response, as server-sent events. */
async function streamEvents(
  events: Events,
  response: ServerResponse,
  after: number,
  signal: AbortSignal,
): Promise<void> {
  response.writeHead(200, { "content-type": "text/event-stream", "cache-control": "no-store" }).flushHeaders();
  const reader: EventReader = {
    async tasks(changes) {
      for (const { cursor, event } of changes) response.write(`id: ${cursor}\ndata: ${JSON.stringify(event)}\n\n`);
      if (response.writableNeedDrain) await once(response, "drain", { signal });
    },
    topic: (event) => response.write(`event: topic\ndata: ${JSON.stringify(event)}\n\n`),
  };
  await events.follow(after, reader, signal);
  response.end();
}

export function httpServerFor(events: Events, lifetime: Lifetime, dispatch: Dispatch): Server {
  setMaxListeners(0, lifetime.stopSignal);
  const tunnels = new WeakMap<Socket, string>();
  async function route(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const signal = signalFor(response, lifetime.stopSignal);
    const sandboxedTaskId = tunnels.get(incoming.socket);
    const url = new URL(incoming.url ?? "/", "http://cockpit");
    if (incoming.method === "GET" && url.pathname === "/v1/events") {
      if (sandboxedTaskId !== undefined) throw sandboxDenied("follow the events of all tasks", "Use `task wait`.");
      const cursor = Number(incoming.headers["last-event-id"] ?? url.searchParams.get("after")) || 0;
      return streamEvents(events, response, cursor, signal);
    }
    const name = incoming.method === "POST" && /^\/v1\/(.+)$/.exec(url.pathname)?.[1];
    if (!name) throw invalidArgument("There is no such route. Use POST /v1/OPERATION, or GET /v1/events.");
    const request = readRequest(name, await readBody(incoming, limits.requestBytes));
    if (sandboxedTaskId !== undefined) {
      const context = { key: request.context.key, callerTaskId: sandboxedTaskId };
      return sendReply(response, await dispatch({ ...request, context, isFromSandbox: true }, signal));
    }
    if (request.context.release) lifetime.makeWayFor(request.context.release);
    await sendReply(response, await dispatch(request, signal));
  }
  const server = createServer(answering(route));
  // A sandbox's keeper names its task. All that follows on that connection comes from inside.
  return server.on("connect", ({ url = "" }: IncomingMessage, socket: Socket) => {
    if (tunnels.has(socket)) return void socket.destroy();
    tunnels.set(socket, url.slice(1));
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    server.emit("connection", socket);
  });
}
