// Which hosts and origins may use the app's port.
import type { IncomingMessage } from "node:http";
import type { Settings } from "../../settings/settings.ts";

export const LOOPBACK = "127.0.0.1";

export const ownOrigin = (port: number): string => new URL(`http://${LOOPBACK}:${port}`).origin;

export const allowedOrigins = (settings: Settings, port: number): URL[] =>
  [ownOrigin(port), `http://localhost:${port}`, ...settings.getOrDefault("web.allowedOrigins")].map(
    (origin) => new URL(origin),
  );

/**
 * An unknown Host suggests DNS rebinding, and an unknown Origin is another site's page. Browsers omit Origin only on
 * reads, and such a read can reach nothing but the app's own files.
 */
export function isFromApp({ headers, method }: IncomingMessage, allowed: URL[]): boolean {
  if (!allowed.some(({ host }) => host === headers.host)) return false;
  if (headers.origin === undefined) return (method === "GET" || method === "HEAD") && !headers.upgrade;
  return allowed.some(({ origin }) => origin === headers.origin);
}
