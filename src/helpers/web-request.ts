// A request that follows a user's proxy and certificate settings, as their own tools do. Node's `fetch` reads no proxy
// setting, and knows only the certificates that the process was started with.
import { readFile } from "node:fs/promises";
import type { Environment } from "./environment.ts";

const CERTIFICATE_VARIABLES = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"];
/** A proxy could not reach this machine's loopback. */
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;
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

const settingIn = (environment: Environment, name: string): string =>
  environment[name] || environment[name.toUpperCase()] || "";

function proxySettingsIn(environment: Environment): { httpProxy: string; httpsProxy: string; noProxy: string } {
  // As in curl, an address may leave out its scheme.
  const addressIn = (name: string): string => settingIn(environment, name).replace(/^(?!$|\w+:\/\/)/, "http://");
  const noProxy = settingIn(environment, "no_proxy");
  return { httpProxy: addressIn("http_proxy"), httpsProxy: addressIn("https_proxy"), noProxy };
}

async function trustedBy(environment: Environment): Promise<string[] | undefined> {
  const files = CERTIFICATE_VARIABLES.flatMap((name) => environment[name] || []);
  if (files.length === 0) return undefined;
  // Node also goes on without a file that it cannot read.
  const own = await Promise.all(files.map((file) => readFile(file, "utf8").catch(() => [])));
  return [...(await import("node:tls")).rootCertificates, ...own.flat()];
}

export async function webRequest(address: string, options: WebRequest, environment: Environment): Promise<WebReply> {
  const { EnvHttpProxyAgent, interceptors, request } = await import("undici");
  const trust = { ca: await trustedBy(environment) };
  const proxies = proxySettingsIn(LOOPBACK.test(new URL(address).hostname) ? {} : environment);
  const agent = new EnvHttpProxyAgent({ ...proxies, proxyTunnel: false, connect: trust, proxyTls: trust });
  try {
    const { statusCode: status, body } = await request(address, {
      ...options,
      headers: { "user-agent": "cockpit", ...options.headers },
      dispatcher: agent.compose(interceptors.redirect({ maxRedirections: MOST_REDIRECTS })),
    });
    return { status, ok: status >= 200 && status < 300, body: await body.text() };
  } finally {
    await agent.destroy();
  }
}
