// Web Push, for a device whose app is closed. The browser's push service sees only ciphertext.

import type { VapidKeys } from "web-push";
import type { Alert } from "../../contract/attention.ts";
import { webRequest } from "../../helpers/web-request.ts";
import { recentLoginEnvironment } from "../../processes/login-environment.ts";
import type { Database } from "../../store/database.ts";
import { log } from "../log.ts";
import type { Devices, StoredDevice } from "./devices.ts";

const KEPT_SECONDS = 24 * 60 * 60;
const TIMEOUT_MS = 15_000;
const UNSUBSCRIBED_STATUSES = [404, 410];
/** Web Push requires a contact address. A personal Cockpit has none, so this is a placeholder. */
const CONTACT = "mailto:cockpit@example.com";

export async function pushKeys(database: Database): Promise<VapidKeys> {
  const { generateVAPIDKeys } = await import("web-push");
  const stored = database.document<VapidKeys>("SELECT body FROM web_push_keys");
  const keys = stored ?? generateVAPIDKeys();
  if (!stored) database.run("INSERT INTO web_push_keys VALUES (?)", JSON.stringify(keys));
  return keys;
}

/** A push is not retried. If it is lost, the item is still in the inbox. */
export async function push(database: Database, devices: Devices, device: StoredDevice, alert: Alert): Promise<void> {
  if (!device.push) return;
  const { generateRequestDetails } = await import("web-push");
  try {
    const { endpoint, method, headers, body } = generateRequestDetails(
      device.push,
      JSON.stringify({ ...alert, language: device.push.language }),
      { vapidDetails: { subject: CONTACT, ...(await pushKeys(database)) }, TTL: KEPT_SECONDS, urgency: "high" },
    );
    // A broken shell profile must not cost a notification that needs no proxy.
    const environment = await recentLoginEnvironment().catch(() => ({}));
    const request = { method, headers, body, signal: AbortSignal.timeout(TIMEOUT_MS) };
    const { ok, status } = await webRequest(endpoint, request, environment);
    if (UNSUBSCRIBED_STATUSES.includes(status)) devices.update(device.id, { push: null });
    else if (!ok) throw new Error(`The push service answered with status ${status}`);
  } catch (error) {
    log.error(`Could not push to ${device.id}`, error);
  }
}
