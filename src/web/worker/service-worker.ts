// Opens the app when Cockpit is out of reach, and shows pushed alerts. It keeps only the app's own files.
import type { Alert } from "../../contract/attention.ts";
import type { Language } from "../../contract/operations/web.ts";
import { japaneseAlerts } from "../words/japanese-alerts.ts";
import { notificationFor } from "../words/notification.ts";

declare const self: ServiceWorkerGlobalScope;

const CACHE = "app";
const SHELL = "/";
const PATIENCE_MS = 4000;

const assetsIn = (page: string): string[] => page.match(/\/assets\/[\w.-]+/g) ?? [];

/** A changed page means a new release, whose assets have other names. */
async function keepShell(fresh: Response): Promise<void> {
  const page = await fresh.clone().text();
  if ((await (await caches.match(SHELL))?.text()) === page) return;
  await caches.delete(CACHE);
  const cache = await caches.open(CACHE);
  await cache.addAll(assetsIn(page));
  await cache.put(SHELL, fresh);
}

async function shell(event: FetchEvent): Promise<Response> {
  const kept = await caches.match(SHELL);
  const signal = kept && AbortSignal.timeout(PATIENCE_MS);
  const fresh = await fetch(SHELL, { signal }).catch(() => Response.error());
  if (fresh.ok) event.waitUntil(keepShell(fresh.clone()));
  // A reverse proxy answers 502 while the daemon is down.
  const isAway = fresh.type === "error" || fresh.status >= 500;
  return (isAway && kept) || fresh;
}

async function asset(request: Request): Promise<Response> {
  const kept = await caches.match(request, { ignoreVary: true });
  if (kept) return kept;
  const fresh = await fetch(request);
  if (fresh.ok) await (await caches.open(CACHE)).put(request, fresh.clone());
  return fresh;
}

const windows = (): Promise<readonly WindowClient[]> => self.clients.matchAll({ type: "window" });

async function show({ language, ...alert }: Alert & { language: Language }): Promise<void> {
  const [title, options] = notificationFor(alert, (phrase) => (language === "ja" ? japaneseAlerts[phrase] : phrase));
  // Safari cancels a subscription whose pushes show nothing, so an unneeded notification is shown and then closed.
  await self.registration.showNotification(title, options);
  if (!(await windows()).some(({ focused }) => focused)) return;
  for (const shown of await self.registration.getNotifications({ tag: alert.tag })) shown.close();
}

async function open(hash: string): Promise<void> {
  const [window] = await windows();
  if (!window) return void (await self.clients.openWindow(`/${hash}`));
  window.postMessage(hash);
  await window.focus();
}

self.addEventListener("install", (event) => {
  event.waitUntil(Promise.all([fetch(SHELL).then(keepShell), self.skipWaiting()]));
});
self.addEventListener("activate", (event) => event.waitUntil(self.clients.claim()));
self.addEventListener("fetch", (event) => {
  const { pathname } = new URL(event.request.url);
  if (pathname === SHELL && event.request.mode === "navigate") event.respondWith(shell(event));
  else if (pathname.startsWith("/assets/")) event.respondWith(asset(event.request));
});
self.addEventListener("push", (event) => event.waitUntil(show(event.data?.json())));
self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(open(event.notification.data));
});
