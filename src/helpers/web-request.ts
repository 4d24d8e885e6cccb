// A request that follows a user's proxy and certificate settings, as their own tools do. Node's `fetch` reads no proxy
// setting, and knows only the certificates that the process was started with.
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { type IncomingMessage, request as plainRequest, type RequestOptions } from "node:http";
import { isIP, type Socket } from "node:net";
import { text } from "node:stream/consumers";
import type { Environment } from "./environment.ts";

const CERTIFICATE_VARIABLES = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"];
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;
const REDIRECTS = [301, 302, 307, 308];
const MOST_REDIRECTS = 5;

export interface WebRequest {
  method?: string;
  headers?: Record<string, string>;
  body?: string | Buffer;
  signal: AbortSignal;
}

export interface WebReply {
  status: number;
  ok: boolean;
  body: string;
}

const isSecure = ({ protocol }: URL): boolean => protocol === "https:";
const portOf = (url: URL): string => url.port || (isSecure(url) ? "443" : "80");
const bareHostOf = ({ hostname }: URL): string => hostname.replace(/^\[|\]$/g, "");

const settingIn = (environment: Environment, name: string): string =>
  environment[name] || environment[name.toUpperCase()] || "";

/** Null for a direct connection. A proxy could not reach this machine's loopback. */
export function proxyFor(url: URL, environment: Environment): URL | null {
  const proxy = settingIn(environment, isSecure(url) ? "https_proxy" : "http_proxy");
  const names = [bareHostOf(url), `${url.hostname}:${portOf(url)}`];
  const isExempt = (rule: string): boolean =>
    rule === "*" || names.some((name) => `.${name}`.endsWith(`.${rule.replace(/^\*?\./, "")}`));
  const exemptions =
    settingIn(environment, "no_proxy")
      .toLowerCase()
      .match(/[^\s,]+/g) ?? [];
  if (!proxy || LOOPBACK.test(url.hostname) || exemptions.some(isExempt)) return null;
  const address = proxy.includes("://") ? proxy : `http://${proxy}`;
  // The address is not quoted, as it may hold a password.
  if (!/^https?:/.test(address) || !URL.canParse(address)) throw new Error("the proxy's address is not an HTTP one");
  return new URL(address);
}

async function trustedBy(environment: Environment): Promise<string[] | undefined> {
  const files = CERTIFICATE_VARIABLES.flatMap((name) => environment[name] || []);
  if (files.length === 0) return undefined;
  // Node also goes on without a file that it cannot read.
  const own = await Promise.all(files.map((file) => readFile(file, "utf8").catch(() => [])));
  return [...(await import("node:tls")).rootCertificates, ...own.flat()];
}

async function requestTo(server: URL, options: RequestOptions): Promise<ReturnType<typeof plainRequest>> {
  const request = isSecure(server) ? (await import("node:https")).request : plainRequest;
  return request({ host: bareHostOf(server), port: portOf(server), ...options });
}

function credentialsOf({ username, password }: URL): Record<string, string> {
  const pair = Buffer.from(decodeURIComponent(`${username}:${password}`));
  return username ? { "proxy-authorization": `Basic ${pair.toString("base64")}` } : {};
}

async function tunnelTo(url: URL, proxy: URL, trust: object, signal: AbortSignal): Promise<Socket> {
  const path = `${url.hostname}:${portOf(url)}`;
  const headers = { host: path, ...credentialsOf(proxy) };
  const request = await requestTo(proxy, { ...trust, ...namedFor(proxy), method: "CONNECT", path, headers, signal });
  const [{ statusCode }, socket] = (await once(request.end(), "connect")) as [IncomingMessage, Socket];
  if (statusCode === 200) return (await import("node:tls")).connect({ ...trust, ...namedFor(url), socket });
  socket.destroy();
  throw new Error(`the proxy ${proxy.host} answered with status ${statusCode}`);
}

/** Which name the server's certificate must have. An address may not be sent as a server's name. */
function namedFor(server: URL): { host: string; servername: string } {
  const host = bareHostOf(server);
  return { host, servername: isIP(host) ? "" : host };
}

async function send(url: URL, { body, ...given }: WebRequest, environment: Environment): Promise<IncomingMessage> {
  const [proxy, trust] = [proxyFor(url, environment), { ca: await trustedBy(environment) }];
  const headers = { host: url.host, "user-agent": "cockpit", ...given.headers };
  const options = { ...given, ...trust, headers, path: url.pathname + url.search };
  const tunnel = proxy && isSecure(url) && (await tunnelTo(url, proxy, trust, given.signal));
  const request =
    proxy && !tunnel
      ? await requestTo(proxy, {
          ...options,
          ...namedFor(proxy),
          path: url.href,
          headers: { ...headers, ...credentialsOf(proxy) },
        })
      : await requestTo(url, { ...options, ...(tunnel && { createConnection: () => tunnel }) });
  // A failure after the head has come is reported by the body's stream.
  request.on("error", () => {});
  return (await once(request.end(body), "response"))[0];
}

export async function webRequest(address: string, request: WebRequest, environment: Environment): Promise<WebReply> {
  const { authorization: _secret, ...otherHeaders } = request.headers ?? {};
  const first = new URL(address);
  for (let url = first, redirects = 0; ; redirects++) {
    const response = await send(
      url,
      url.origin === first.origin ? request : { ...request, headers: otherHeaders },
      environment,
    );
    const { statusCode: status = 0, headers } = response;
    const body = await text(response);
    if (!REDIRECTS.includes(status) || !headers.location || redirects === MOST_REDIRECTS) {
      return { status, ok: status >= 200 && status < 300, body };
    }
    url = new URL(headers.location, url);
  }
}
