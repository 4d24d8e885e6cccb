// Claude Code's tokens, cost and quota.
import type { QuotaWindow } from "../../contract/views.ts";
import type { Limit } from "../../core/task/task.ts";
import { costSince, isoOfSeconds, NO_TOKENS, type Tokens, tokensSince } from "../usage.ts";
import type { ControlAnswer, ModelUsage, RateLimit, ResultFrame, TokenCounts } from "./frames.ts";
import type { ClaudeStep } from "./state.ts";

export const tokensIn = (counts: TokenCounts): Tokens => ({
  inputTokens: counts.input_tokens + counts.cache_creation_input_tokens + counts.cache_read_input_tokens,
  cachedInputTokens: counts.cache_read_input_tokens,
  outputTokens: counts.output_tokens,
});

const totalOf = (byModel: ModelUsage): Tokens =>
  Object.values(byModel).reduce(
    (sum, one) => ({
      inputTokens: sum.inputTokens + one.inputTokens + one.cacheCreationInputTokens + one.cacheReadInputTokens,
      cachedInputTokens: sum.cachedInputTokens + one.cacheReadInputTokens,
      outputTokens: sum.outputTokens + one.outputTokens,
    }),
    NO_TOKENS,
  );

/** A resumed session begins with the totals that it had, which were counted before. */
export function takeBaseline({ state }: ClaudeStep, { session }: ControlAnswer): void {
  if (!session) return;
  state.costUsd = session.total_cost_usd;
  state.tokens = totalOf(session.model_usage ?? {});
}

type Totals = Pick<ResultFrame, "usage" | "modelUsage" | "total_cost_usd">;

export function countUsage(step: ClaudeStep, frame: Totals): void {
  const { state } = step;
  const { usage, modelUsage, total_cost_usd: cost = state.costUsd } = frame;
  const total = modelUsage && totalOf(modelUsage);
  // A result's own `usage` leaves out the sub-agents, so it serves only where the totals cannot.
  const tokens = total && state.tokens ? tokensSince(total, state.tokens) : usage ? tokensIn(usage) : NO_TOKENS;
  step.emit({ kind: "usage", usage: { ...tokens, costUsd: costSince(cost, state.costUsd) }, sessionCostUsd: cost });
  state.costUsd = cost;
  state.tokens = total ?? null;
  const maxTokens = modelUsage?.[state.model ?? ""]?.contextWindow;
  if (maxTokens) step.emit({ kind: "context", maxTokens });
}

export function countRunningUsage(step: ClaudeStep, { session }: ControlAnswer): void {
  // A result may have overtaken this answer, and a smaller total would be taken for a fresh count.
  if (!session?.model_usage || !step.state.tokens || session.total_cost_usd < step.state.costUsd) return;
  countUsage(step, { modelUsage: session.model_usage, total_cost_usd: session.total_cost_usd });
}

/** Such as `seven_day_opus`. */
const isModelsOwn = (window: string): boolean => /^(five_hour|seven_day)_(?!overage)/.test(window);

export const limitOf = ({ rateLimitType = "", resetsAt }: RateLimit): Omit<Limit, "message"> => ({
  resetsAt: resetsAt ? resetsAt * 1000 : null,
  isModelOnly: isModelsOwn(rateLimitType),
});

export function receiveRateLimit(step: ClaudeStep, info: RateLimit): void {
  const { status, rateLimitType, resetsAt, unifiedWindows = {} } = info;
  // A subscription's plain throttling is "rejected" too, but names no quota.
  const isNamed = Boolean(rateLimitType || resetsAt);
  if (isNamed) step.state.spentQuota = status === "rejected" ? limitOf(info) : null;
  const uses = Object.entries({ ...(isNamed && { [rateLimitType ?? "quota"]: info }), ...unifiedWindows });
  const windows = uses.map(
    ([name, use]): QuotaWindow => ({
      name,
      usedPercent: use?.utilization === undefined ? null : Math.round(use.utilization * 10_000) / 100,
      resetsAt: isoOfSeconds(use?.resetsAt),
      ...(isModelsOwn(name) && { isForSomeModels: true }),
    }),
  );
  if (windows.length > 0) step.emit({ kind: "quota", windows });
}
