// Which account Auto uses.

import { DEFAULT_ACCOUNT, type Instant } from "../../core/task/task.ts";
import type { Failover } from "../../core/task/usage-limits.ts";
import type { Account } from "./store.ts";

/** How long to skip an account whose limit has no reset time, so that each account is tried only once in a round. */
const UNKNOWN_RESET_MS = 60 * 60 * 1000;
const NEVER = Number.MAX_SAFE_INTEGER;

const resetsOf = (windows: Account["quota"], now: Instant): Instant[] =>
  windows.map(({ resetsAt }) => Date.parse(resetsAt ?? "")).filter((time) => time > now);

/**
 * When the account next has quota, for that model or else for any. Null means that it is limited and the reset time is
 * unknown.
 */
export function roomFrom(
  { limit, modelLimits = [], quota }: Account,
  now: Instant,
  model?: string | null,
): Failover["from"] {
  const reached = [limit, modelLimits.find((one) => one.model === model)].find(
    (one) => one && (one.resetsAt ?? one.at + UNKNOWN_RESET_MS) > now,
  );
  if (reached) return reached.resetsAt;
  const spentUntil = resetsOf(
    quota.filter(({ usedPercent, isForSomeModels }) => (usedPercent ?? 0) >= 100 && !isForSomeModels),
    now,
  );
  return spentUntil.length > 0 ? Math.max(...spentUntil) : "now";
}

/**
 * Picks the account whose quota expires soonest, as that quota would otherwise be lost. If every account is used up,
 * picks the one that resets first.
 */
export function pickAccount(signedIn: Account[], now: Instant, model: string | null): Failover {
  const ranked = signedIn.map((account) => {
    const from = roomFrom(account, now, model);
    const order = from === "now" ? Math.min(NEVER, ...resetsOf(account.quota, now)) : (from ?? NEVER);
    return { account: account.name, from, isSpent: Number(from !== "now"), order };
  });
  const [best] = ranked.sort((one, other) => one.isSpent - other.isSpent || one.order - other.order);
  return best ? { account: best.account, from: best.from } : { account: DEFAULT_ACCOUNT, from: null };
}
