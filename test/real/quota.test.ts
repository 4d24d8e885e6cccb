// What is left of a subscription, and what a spent quota stops.
import { expect, test } from "../kit/index.ts";

const resetAt = Math.ceil(Date.now() / 1000) + 3600;
const resetsAt = new Date(resetAt * 1000).toISOString();

function onSubscription(cockpit) {
  cockpit.file("../user/.claude.json", JSON.stringify({ hasCompletedOnboarding: true }));
  return cockpit.with({ env: { ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: "dummy" } });
}

const quotaHeaders = (values: object) =>
  Object.fromEntries(
    Object.entries({ reset: resetAt, ...values }).map(([name, value]) => [
      `anthropic-ratelimit-unified-${name}`,
      String(value),
    ]),
  );

const claudeRefusal = (claim: string) => ({
  status: 429,
  error: { type: "rate_limit_error", message: "Limit reached" },
  headers: quotaHeaders({ status: "rejected", "representative-claim": claim }),
});

const accountOf = async (cockpit, agentType: string) => (await cockpit.ok("usage", { agentType }))[0];

test("Claude on a subscription shows both windows, and stays limited for a second send", async ({
  cockpit: plain,
  model,
}) => {
  const cockpit = onSubscription(plain);
  const headers = quotaHeaders({
    status: "allowed",
    "representative-claim": "five_hour",
    "5h-utilization": 0.42,
    "5h-reset": resetAt,
    "7d-utilization": 0.07,
    "7d-reset": resetAt,
  });
  model.replies(() => ({ text: "Hello.", headers })).always(() => claudeRefusal("five_hour"));
  const { taskId } = await cockpit.run("Hi", { agentType: "claude" });
  expect((await accountOf(cockpit, "claude")).usage).toEqual([
    { name: "five_hour", usedPercent: 42, resetsAt },
    { name: "seven_day", usedPercent: 7, resetsAt },
  ]);
  for (const text of ["First", "Second"]) {
    expect(await cockpit.task("send", taskId, { text, wait: true }), text).toMatchObject({
      report: { stopReason: "usage_limit" },
      usageLimitResetAt: resetsAt,
    });
  }
  expect((await accountOf(cockpit, "claude")).limitedUntil).toBe(resetsAt);
});

const spendingOneModel = {
  claude: claudeRefusal("seven_day_opus"),
  codex: {
    status: 429,
    error: { type: "usage_limit_reached", resets_at: resetAt },
    headers: {
      "x-codex-active-limit": "codex_spark",
      "x-codex-spark-primary-used-percent": "100",
      "x-codex-spark-primary-window-minutes": "300",
      "x-codex-spark-primary-reset-at": String(resetAt),
    },
  },
};

test.for(["claude", "codex"])(
  "one model's spent quota stops its task, and not the account of %s",
  async (agentType, { cockpit: plain, model }) => {
    const cockpit = onSubscription(plain);
    model.always(() => spendingOneModel[agentType]);
    expect(await cockpit.run("Hi", { agentType })).toMatchObject({
      stopReason: "usage_limit",
      usageLimitResetAt: resetsAt,
    });
    expect((await accountOf(cockpit, agentType)).limitedUntil).toBeNull();
  },
);

test("a Codex project's limit of spending is a usage limit", async ({ cockpit, model }) => {
  const error = { type: "insufficient_quota", code: "project_spend_limit_exceeded", message: "Spent" };
  model.always(() => ({ status: 429, error }));
  expect((await cockpit.run("Hi", { agentType: "codex" })).stopReason).toBe("usage_limit");
});
