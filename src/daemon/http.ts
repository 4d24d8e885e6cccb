import { setMaxListeners } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import { release } from "../contract/built.ts";
import { CockpitError, invalidArgument } from "../contract/errors.ts";
import { limits } from "../contract/limits.ts";
import { isNewer } from "../contract/wire.ts";
import { type Dispatch, readRequest } from "./dispatch.ts";
import { type Events, streamEvents } from "./events.ts";
import type { Lifetime } from "./lifetime.ts";
import { answering, readBody, sendReply } from "./replies.ts";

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

export function httpServerFor(events: Events, lifetime: Lifetime, dispatch: Dispatch): Server {
  setMaxListeners(0, lifetime.stopSignal);
  async function route(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const signal = signalFor(response, lifetime.stopSignal);
    const url = new URL(incoming.url ?? "/", "http://cockpit");
    if (incoming.method === "GET" && url.pathname === "/v1/events") {
      const cursor = Number(incoming.headers["last-event-id"] ?? url.searchParams.get("after")) || 0;
      return streamEvents(events, response, cursor, signal);
    }
    const name = incoming.method === "POST" && /^\/v1\/(.+)$/.exec(url.pathname)?.[1];
    if (!name) throw invalidArgument("There is no such route. Use POST /v1/OPERATION, or GET /v1/events.");
    const request = readRequest(name, await readBody(incoming, limits.requestBytes));
    if (request.context.release && isNewer(request.context.release, release)) lifetime.makeWay();
    sendReply(response, await dispatch(request, signal));
  }
  return createServer(answering(route));
}
