// Alerts come by Web Push where the browser has it, and else over the socket while a window is open.
import { useSession } from "../connection/session.ts";
import { act, eventListeners, read } from "../connection/socket.ts";
import { tell } from "../ui/toasts.tsx";
import { notificationFor } from "../words/alerts.ts";
import { t } from "../words/index.ts";
import { useLanguage, usePreferences } from "./preferences.ts";
import { go } from "./route.ts";

const deviceId = (): string => useSession.getState().credential?.deviceId ?? "";

async function subscribe(): Promise<void> {
  const { pushManager } = await navigator.serviceWorker.ready;
  const { publicKey } = await read("web.push.key", {});
  const made = await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: publicKey });
  const { endpoint = "", keys: { p256dh = "", auth = "" } = {} } = made.toJSON();
  await act("web.push.set", {
    deviceId: deviceId(),
    subscription: { endpoint, keys: { p256dh, auth }, ...useLanguage.getState() },
  });
}

export async function setNotifying(notifies: boolean): Promise<void> {
  if (notifies && (await window.Notification?.requestPermission()) !== "granted") {
    throw new Error(
      t(
        "The browser does not allow notifications. Allow them for this site; on an iPhone, first add the app to the Home Screen.",
      ),
    );
  }
  if (!notifies) await act("web.push.set", { deviceId: deviceId(), subscription: null });
  usePreferences.setState({ notifies });
  if (notifies)
    await subscribe().catch(() =>
      tell(t("This browser has no push service, so notifications come only while the app is open."), "warning"),
    );
}

/** Subscribes again, because the browser may have replaced the subscription, or the language may have changed. */
function renew(): void {
  if (usePreferences.getState().notifies) subscribe().catch(() => {});
}

export function startServiceWorker(): void {
  const workers: ServiceWorkerContainer | undefined = navigator.serviceWorker;
  // A private window may refuse it, and the app works without.
  workers?.register("/service-worker.js").catch(() => {});
  workers?.addEventListener("message", ({ data }) => go(data));
  useLanguage.subscribe((now, before) => now.language !== before.language && renew());
  eventListeners.add(async (message) => {
    if (message.kind === "hello") renew();
    if (message.kind !== "alert" || !usePreferences.getState().notifies || document.hasFocus()) return;
    await (await workers?.ready)?.showNotification(...notificationFor(message.alert, t));
  });
}
