// The app's port: its files, sign-in, uploads and its WebSocket.

import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import sirv from "sirv";
import { type WebSocket, WebSocketServer } from "ws";
import * as z from "zod";
import { appFolder } from "../../contract/built.ts";
import { CockpitError, invalidArgument } from "../../contract/errors.ts";
import { SIGNED_OUT_CLOSE_CODE, SOCKET_PROTOCOL } from "../../contract/events.ts";
import { limits } from "../../contract/limits.ts";
import { displayName } from "../../contract/operations/fields.ts";
import { errorFor } from "../../contract/sentences/index.ts";
import { checkValue } from "../../contract/validate.ts";
import { KB } from "../../helpers/bytes.ts";
import { messageOf } from "../../helpers/errors.ts";
import type { Settings } from "../../settings/settings.ts";
import type { Dispatch } from "../dispatch.ts";
import type { Events } from "../events.ts";
import { answering, failureOf, readBody, sendReply } from "../http.ts";
import type { Devices } from "./devices.ts";
import type { Uploads } from "./uploads.ts";
import { AppWindow } from "./window.ts";

const LOOPBACK = "127.0.0.1";

interface Parts {
  settings: Settings;
  events: Events;
  devices: Devices;
  uploads: Uploads;
  dispatch: Dispatch;
}

/** A preview's frame inherits this policy, so what an agent wrote can neither run nor load anything. */
const POLICY = [
  "default-src 'self'",
  "style-src 'self' 'unsafe-inline'",
  "img-src 'self' data: blob:",
  "media-src data:",
  "font-src 'self' data:",
  "connect-src 'self' data: blob:",
  ...["frame-src", "object-src", "base-uri", "form-action", "frame-ancestors"].map(
    (directive) => `${directive} 'none'`,
  ),
].join("; ");

const SAFETY_HEADERS = new Map([
  ["content-security-policy", POLICY],
  ["x-content-type-options", "nosniff"],
  ["x-dns-prefetch-control", "off"],
  ["referrer-policy", "same-origin"],
  ["cross-origin-opener-policy", "same-origin"],
  ["cross-origin-resource-policy", "same-origin"],
]);

const UNKNOWN_ADDRESS =
  "Cockpit does not know this address. For a TLS front, add it to the setting web.allowedOrigins.\n";

const signInBody = z.object({ token: z.string(), name: displayName });

export class AppServer {
  readonly windows = new Set<AppWindow>();
  private readonly server: Server = createServer(answering((request, response) => this.route(request, response)));
  private readonly serveFile = sirv(appFolder(), {
    // Each file is looked up when it is asked for, as an upgrade replaces them under a running daemon.
    dev: true,
    gzip: true,
    brotli: true,
    etag: true,
    // Only assets can be cached for good, because their names change with their content.
    setHeaders: (response, path) =>
      response.setHeader("cache-control", path.startsWith("/assets/") ? "max-age=31536000, immutable" : "no-cache"),
  });

  constructor(private readonly parts: Parts) {
    const sockets = new WebSocketServer({
      noServer: true,
      path: "/socket",
      maxPayload: limits.requestBytes,
      handleProtocols: () => SOCKET_PROTOCOL,
    });
    this.server.on("upgrade", (request, stream, head) => {
      stream.on("error", () => {});
      if (!this.admits(request)) return void stream.end("HTTP/1.1 403 Forbidden\r\nconnection: close\r\n\r\n");
      sockets.handleUpgrade(request, stream, head, (socket) =>
        this.accept(socket, request).catch((error: unknown) => {
          failureOf(error, "Opening a window of the app");
          socket.close();
        }),
      );
    });
  }

  get port(): number {
    return (this.server.address() as AddressInfo | null)?.port ?? 0;
  }

  async listen(port: number): Promise<void> {
    await once(this.server.listen(port, LOOPBACK), "listening").catch((error: unknown) => {
      const advice = "Free it, or run `cockpit settings set web.port 0` to take a free one.";
      throw new CockpitError("port_unavailable", `The app cannot use port ${port} (${messageOf(error)}). ${advice}`);
    });
  }

  close(): void {
    this.server.close();
    for (const window of this.windows) window.close();
  }

  /** Refuses an address that is not one of the app's. The default is the loopback one. */
  originFor(address = `http://${LOOPBACK}:${this.port}`): string {
    const origin = URL.parse(address)?.origin;
    if (origin && this.allowedOrigins.some((allowed) => allowed.origin === origin)) return origin;
    const example = `cockpit settings set web.allowedOrigins '["https://HOST"]'`;
    throw errorFor("invalid_argument", "origin_not_allowed", { address, example }, "origin");
  }

  private get allowedOrigins(): URL[] {
    const own = [LOOPBACK, "localhost"].map((host) => `http://${host}:${this.port}`);
    return [...own, ...this.parts.settings.getOrDefault("web.allowedOrigins")].map((origin) => new URL(origin));
  }

  /**
   * An unknown Host suggests DNS rebinding, and an unknown Origin is another site's page. Browsers omit Origin only on
   * reads, and such a read can reach nothing but the app's own files.
   */
  private admits({ headers, method }: IncomingMessage): boolean {
    const allowed = this.allowedOrigins;
    if (!allowed.some(({ host }) => host === headers.host)) return false;
    if (headers.origin === undefined) return (method === "GET" || method === "HEAD") && !headers.upgrade;
    return allowed.some(({ origin }) => origin === headers.origin);
  }

  /** A page cannot read the status of a refused upgrade, so a bad token is reported in the WebSocket's close code. */
  private async accept(socket: WebSocket, request: IncomingMessage): Promise<void> {
    const { devices, events, dispatch, uploads } = this.parts;
    socket.on("error", () => socket.terminate());
    const device = devices.withToken(request.headers["sec-websocket-protocol"]?.split(",")[1]?.trim() ?? "");
    if (!device) return socket.close(SIGNED_OUT_CLOSE_CODE);
    const window = new AppWindow(device.id, socket, dispatch, uploads);
    this.windows.add(window);
    void window.serve(events).then(() => this.windows.delete(window));
    try {
      devices.update(device.id, { lastSeenAt: new Date().toISOString() });
    } catch {
      // A full disk must not lock the user out.
    }
  }

  private async route(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { devices, uploads, events } = this.parts;
    response.setHeaders(SAFETY_HEADERS);
    response.once("pipe", (file) => file.on("error", () => response.destroy()));
    if (!this.admits(request))
      return void response.writeHead(403, { "content-type": "text/plain" }).end(UNKNOWN_ADDRESS);
    if (request.method === "GET" || request.method === "HEAD") return this.serveFile(request, response);
    const url = new URL(request.url ?? "/", "http://cockpit");
    if (url.pathname === "/sign-in") {
      const { token, name } = checkValue(signInBody, await readBody(request, KB), "The sign-in");
      await sendReply(response, { ok: true, data: devices.signIn(token, name, request.headers.origin ?? "") });
      return events.topics.announce("web");
    }
    if (!devices.withToken(request.headers.authorization?.replace("Bearer ", "") ?? "")) {
      throw new CockpitError("not_signed_in", "This device is not signed in. Run `cockpit web` for a link.");
    }
    if (url.pathname !== "/upload") throw invalidArgument("There is no such route. Operations go over /socket.");
    await sendReply(response, { ok: true, data: await uploads.receive(request, url.searchParams.get("name") ?? "") });
  }
}
