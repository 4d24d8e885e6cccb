import { setMaxListeners } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { CockpitError, invalidArgument } from "../contract/errors.ts";
import { limits } from "../contract/limits.ts";
import { sandboxDenied } from "../tasks/index.ts";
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
