// Asks Codex for its account, quota and models, in that order. An account or quota that cannot be read stays unknown.

import { read } from "../frame-checks.ts";
import { call } from "../json-rpc.ts";
import { results } from "./frames.ts";
import type { CodexStep } from "./state.ts";
import { toModelChoice } from "./thread.ts";
import { quotaOf } from "./usage.ts";

export function beginInspection(step: CodexStep, userAgent = ""): void {
  step.learn({ version: /\/(\d\S*)/.exec(userAgent)?.[1] ?? null });
  call(step, "account", "account/read", {});
}

export function receiveAccount(step: CodexStep, result: unknown): void {
  const answer = results.account.parse(result);
  if (answer) step.learn({ signedIn: Boolean(answer.account) || !answer.requiresOpenaiAuth });
  if (answer?.account?.type === "chatgpt") call(step, "quota", "account/rateLimits/read", {});
  else call(step, "models", "model/list", {});
}

export function receiveQuota(step: CodexStep, result: unknown): void {
  const answer = results.quota.parse(result);
  if (answer) step.learn({ quota: Object.values(answer.rateLimitsByLimitId ?? [answer.rateLimits]).flatMap(quotaOf) });
  call(step, "models", "model/list", {});
}

export function receiveModels(step: CodexStep, result: unknown): void {
  step.learn({ models: read(results.models, result, "the list of models").data.map(toModelChoice) });
}
