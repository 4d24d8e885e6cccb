// Asking Codex about its account and models.
import type { QuotaWindow } from "../../contract/views.ts";
import { isoOfSeconds } from "../content.ts";
import { call, type RpcFrame } from "../json-rpc.ts";
import type { ListedModel, Notice } from "./frames.ts";
import type { CodexStep } from "./state.ts";
import { toModelChoice } from "./thread.ts";

export const quotaOf = ({ primary, secondary }: Notice["rateLimits"]): QuotaWindow[] =>
  Object.entries({ primary, secondary }).flatMap(([name, window]) =>
    window ? [{ name, usedPercent: window.usedPercent, resetsAt: isoOfSeconds(window.resetsAt) }] : [],
  );

export function beginInspection(step: CodexStep, { userAgent = "" }: { userAgent?: string }): void {
  step.learn({ version: /\/(\d\S*)/.exec(userAgent)?.[1] ?? null });
  call(step, "account", "account/read", {});
}

/** An account or quota that cannot be read stays unknown. */
export function continueInspection(
  step: CodexStep,
  purpose: "account" | "quota" | "models",
  { result }: RpcFrame,
): void {
  if (purpose === "models") return step.learn({ models: (result as { data: ListedModel[] }).data.map(toModelChoice) });
  if (purpose === "account" && result) {
    const { account, requiresOpenaiAuth } = result as { account: { type: string } | null; requiresOpenaiAuth: boolean };
    step.learn({ signedIn: Boolean(account) || !requiresOpenaiAuth });
    if (account?.type === "chatgpt") return call(step, "quota", "account/rateLimits/read", {});
  } else if (result) {
    step.learn({ quota: quotaOf((result as Notice).rateLimits) });
  }
  call(step, "models", "model/list", {});
}
