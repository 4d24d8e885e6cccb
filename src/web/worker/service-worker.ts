// Opens the app when Cockpit is out of reach, and shows pushed alerts. It keeps only the app's own files.

import type { Language } from "../../contract/operations/web.ts";
import type { Alert } from "../../contract/outcomes.ts";
import { japaneseAlerts, notificationFor } from "../words/alerts.ts";

declare const self: ServiceWorkerGlobalScope;

const CACHE = "app";
const SHELL = "/";
const PATIENCE_MS = 4000;

const assetsIn = (page: string): string[] => page.match(/\/assets\/[\w.-]+/g) ?? [];

/** A TLS front may answer in the daemon's place, with an error or by way of a sign-in page of its own. */
const isFromCockpit = ({ ok, redirected }: Response): boolean => ok && !redirected;

/** A changed page means a new release, whose assets have other names. The old one is dropped only once the new is whole. */
async function keepShell(fresh: Response): Promise<void> {
  if (!isFromCockpit(fresh)) return;
  const page = await fresh.clone().text();
  const cache = await caches.open(CACHE);
  if ((await (await cache.match(SHELL))?.text()) === page) return;
  const assets = assetsIn(page);
  await cache.addAll(assets);
  await cache.put(SHELL, fresh);
  for (const request of await cache.keys()) {
    if (![SHELL, ...assets].includes(new URL(request.url).pathname)) await cache.delete(request, { ignoreVary: true });
  }
}

async function shell(event: FetchEvent): Promise<Response> {
  const kept = await caches.match(SHELL);
  const signal = kept && AbortSignal.timeout(PATIENCE_MS);
  // A redirect is left to the window, which can follow it to another site and show a sign-in there.
  const fresh = await fetch(event.request.url, { signal, redirect: "manual" }).catch(() => Response.error());
  event.waitUntil(keepShell(fresh.clone()));
  // A reverse proxy answers 502 while the daemon is down.
  const isAway = fresh.type === "error" || fresh.status >= 500;
  return (isAway && kept) || fresh;
}

async function asset(event: FetchEvent): Promise<Response> {
  const kept = await caches.match(event.request, { ignoreVary: true });
  if (kept) return kept;
  const fresh = await fetch(event.request);
  const copy = fresh.clone();
  // Not awaited, so that full storage does not keep the file from the page.
  if (isFromCockpit(fresh)) event.waitUntil(caches.open(CACHE).then((cache) => cache.put(event.request, copy)));
  return fresh;
}

/** A window is not under this worker's control after a forced reload, and counts all the same. */
const windows = (): Promise<readonly WindowClient[]> =>
  self.clients.matchAll({ type: "window", includeUncontrolled: true });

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
  else if (pathname.startsWith("/assets/")) event.respondWith(asset(event));
});
self.addEventListener("push", (event) => event.waitUntil(show(event.data?.json())));
self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(open(event.notification.data));
});
