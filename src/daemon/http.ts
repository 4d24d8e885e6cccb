import { setMaxListeners } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import { release } from "../contract/built.ts";
import { CockpitError, exitStatusOf, type Failure, invalidArgument, toFailure } from "../contract/errors.ts";
import { limits, textTooLarge } from "../contract/limits.ts";
import { decodeJson } from "../contract/text.ts";
import { isNewer, type Reply } from "../contract/wire.ts";
import type { Services } from "../tasks/index.ts";
import { type Dispatch, readRequest } from "./dispatch.ts";
import { streamEvents } from "./events.ts";
import type { Lifetime } from "./lifetime.ts";
import { log } from "./log.ts";

function httpStatusOf({ code }: Failure): number {
  if (code.endsWith("_not_found")) return 404;
  if (code === "internal_error" || code === "storage_error") return 500;
  return { 1: 400, 3: 409, 7: 503 }[exitStatusOf[code]];
}

async function readBody(request: IncomingMessage): Promise<unknown> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size <= limits.requestBytes) chunks.push(chunk);
  }
  if (size > limits.requestBytes) throw textTooLarge("The request", limits.requestBytes);
  return size === 0 ? {} : decodeJson(Buffer.concat(chunks), "The request");
}

function sendReply(response: ServerResponse, reply: Reply): void {
  const body = Buffer.from(JSON.stringify(reply));
  const headers = { "content-type": "application/json", "content-length": body.length };
  response.writeHead(reply.ok ? 200 : httpStatusOf(reply), headers).end(body);
}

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

export function httpServerFor(services: Services, lifetime: Lifetime, dispatch: Dispatch): Server {
  setMaxListeners(0, lifetime.stopSignal);
  async function route(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const signal = signalFor(response, lifetime.stopSignal);
    const url = new URL(incoming.url ?? "/", "http://cockpit");
    if (incoming.method === "GET" && url.pathname === "/v1/events") {
      const cursor = Number(incoming.headers["last-event-id"] ?? url.searchParams.get("after")) || 0;
      return streamEvents(services, response, cursor, signal);
    }
    const name = incoming.method === "POST" && /^\/v1\/(.+)$/.exec(url.pathname)?.[1];
    if (!name) throw invalidArgument("There is no such route. Use POST /v1/OPERATION, or GET /v1/events.");
    const request = readRequest(name, await readBody(incoming));
    if (request.context.release && isNewer(request.context.release, release)) lifetime.makeWay();
    sendReply(response, await dispatch(request, signal));
  }
  return createServer((incoming, response) => {
    route(incoming, response).catch((error: unknown) => {
      const failure = toFailure(error);
      if (httpStatusOf(failure) === 500) log(`${incoming.url} failed`, error);
      if (response.headersSent) response.end();
      else sendReply(response, failure);
    });
  });
}
