// Shared with the service worker.
import type { Alert } from "../../contract/outcomes.ts";
import type { AlertPhrase } from "./japanese-alerts.ts";

export const alertPhrases: Record<Alert["kind"], AlertPhrase> = {
  approval: "Needs approval",
  question: "Has a question",
  ask: "Needs a decision",
  prompt: "At a prompt",
  budget: "Budget spent",
  stalled: "Stalled",
  stuck: "Stalled",
  error: "Error",
  limit: "Usage limit",
  unlanded: "Did not land",
  unverified: "Verification failed",
  paused: "Paused",
  failed: "Failed",
  switchedOff: "Switched off",
  unstarted: "Did not start",
  notice: "Notice",
  result: "New result",
};

export const notificationFor = (
  { kind, title, route, tag }: Alert,
  translate: (phrase: AlertPhrase) => string,
): [string, NotificationOptions] => [
  title,
  { body: translate(alertPhrases[kind]), tag, icon: "/icon-192.png", data: `#${route}` },
];
