// Every agent against the same promises. The table below is the contract's, and is not read from the product.
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expectValidAcp } from "../kit/acp-schema.ts";
import { describe, expect, PNG, tagsForAgent, test } from "../kit/index.ts";
import { standInCommand } from "../kit/machine.ts";
import { LONG_TEXT } from "../kit/model.ts";
import { listeningPortsOf } from "../kit/processes.ts";

const abilities = {
  claude: "answer auto goal steer system-prompt terminal account image",
  codex: "answer auto goal steer system-prompt terminal account image tier",
  grok: "answer auto goal terminal account",
  cockpit: "answer system-prompt image",
  gemini: "image",
  copilot: "image",
  cursor: "answer terminal account image",
  qoder: "system-prompt terminal account image",
  antigravity: "answer terminal account image",
  added: "image",
};
const realAcpPrograms = { grok: "grok", cockpit: "opencode", gemini: "gemini --acp", copilot: "copilot --acp" };
const SUMMARY = `<summary>The fruit was durian. ${LONG_TEXT}</summary>`;

function setUp(cockpit, model, agentType: string) {
  if (agentType === "claude" || agentType === "codex") return;
  const real = realAcpPrograms[agentType];
  // `tee` records what Cockpit sends to a real program, as the stand-in does by itself.
  const command = real
    ? ["sh", "-c", `tee -a "$STAND_IN_LOG" | ${real} "$@"`, "sh"]
    : [...standInCommand, "--as", agentType];
  cockpit.configure({
    [`agents.${agentType}.command`]: command,
    [`agents.${agentType}.enabled`]: true,
    "cockpitAgent.baseUrl": `${model.url}/v1`,
    "timeouts.startSeconds": 90,
  });
}

describe.for(Object.entries(abilities))("%s", { timeout: 240_000 }, ([agentType, listed]) => {
  const can = (ability: string) => listed.split(" ").includes(ability);

  test("works in every way that it should", { tags: tagsForAgent(agentType) }, async ({ cockpit, model }) => {
    setUp(cockpit, model, agentType);
    await cockpit.ok("system-prompt", "add", "pirate", { text: "Speak like a pirate." });
    const built = join(cockpit.work, "built.txt");
    const build = "echo built > built.txt";
    model.says("Noted.");
    const { taskId, report } = await cockpit.run("Remember lychee", {
      agentType,
      systemPrompt: can("system-prompt") && "pirate",
    });
    expect(report).toMatchObject({ stopReason: "turn_ended", message: "Noted." });
    expect(model.lastRequest.raw).toContain("cockpit help agents");
    expect(model.lastRequest.raw.includes("Speak like a pirate.")).toBe(can("system-prompt"));

    const respond = async (text, stopReason, ...words) => {
      const { seq, ...stop } = await cockpit.ask(taskId, text);
      expect(stop).toMatchObject({ stopReason });
      await cockpit.task(words[0], taskId, ...words.slice(1));
      return cockpit.reportAfter(taskId, seq);
    };
    model.always(() => ({ text: "Done." }));
    model.runs(build);
    expect(await respond("Build", "approval", "deny")).toMatchObject({ stopReason: "turn_ended" });
    model.runs(build);
    expect(await respond("Build", "approval", "cancel")).toMatchObject({ cancelled: true });
    expect(existsSync(built)).toBe(false);
    model.runs(build);
    expect(await respond("Build", "approval", "approve", { scope: "always" })).toMatchObject({ message: "Done." });
    expect(existsSync(built)).toBe(true);

    if (can("answer")) {
      model.asks("Where to?", ["Nagoya", "Osaka"]);
      expect(await respond("Deploy", "question", "answer", { text: "Osaka" })).toMatchObject({ message: "Done." });
      // Both were offered equally often, and only one was the answer.
      const mentions = (word: string) => model.lastRequest.raw.split(word).length;
      expect(mentions("Osaka")).toBeGreaterThan(mentions("Nagoya"));
    }

    await cockpit.stop();
    await cockpit.task("resume", taskId);
    rmSync(built);
    model.runs(build);
    expect(await cockpit.ask(taskId, "Again", { media: can("image") && cockpit.file("a.png", PNG) })).toMatchObject({
      message: "Done.",
    });
    expect(existsSync(built)).toBe(true);
    expect(model.lastRequest.raw).toContain("Remember lychee");
    expect(model.lastRequest.raw).not.toContain("earlier_conversation");
    expect(/image\/png/.test(model.lastRequest.raw)).toBe(can("image"));

    await cockpit.task("approval-mode", taskId, "accept-edits");
    if (can("auto"))
      expect(await cockpit.task("approval-mode", taskId, "auto")).toMatchObject({ approvalMode: "auto" });
    model.says(SUMMARY);
    const compacting = await cockpit.task("compact", taskId);
    expect(await cockpit.reportAfter(taskId, compacting.latestReportSeq)).toMatchObject({ stopReason: "turn_ended" });
    await cockpit.ask(taskId, "Which fruit?");
    expect(model.lastRequest.raw).toContain("The fruit was durian.");
    expect((await cockpit.task("get", taskId)).goalCommandAvailable).toBe(can("goal"));

    await cockpit.task("clear", taskId, { confirm: true });
    expect(await cockpit.ask(taskId, "And now?")).toMatchObject({ message: "Done." });
    expect(model.lastRequest.raw).not.toMatch(/lychee|durian/);
    if (agentType !== "claude" && agentType !== "codex") expectValidAcp(cockpit.standInLog());

    const refusals = {
      answer: ["task", "answer", taskId, { text: "yes" }],
      goal: ["task", "goal", "start", taskId, { objective: "Win" }],
      steer: ["task", "send", taskId, { text: "Hi", steer: true }],
      auto: ["task", "approval-mode", taskId, "auto"],
      account: ["accounts", "create", "work", { agentType }],
      terminal: ["task", "create", { agentType, instruction: "Hi", uiMode: "terminal" }],
      tier: ["task", "create", { agentType, instruction: "Hi", serviceTier: "standard" }],
      "system-prompt": ["task", "create", { agentType, instruction: "Hi", systemPrompt: "pirate" }],
    };
    // These have questions wherever they ask any.
    const mayAsk = ["added", "gemini", "copilot"].includes(agentType);
    for (const [ability, words] of Object.entries(refusals).filter(
      ([name]) => !can(name) && !(mayAsk && name === "answer"),
    )) {
      expect(await cockpit.refusal(...words), ability).toMatchObject({ status: 1, code: "unsupported" });
    }
  });
});

test("Grok takes no images, changes mode only between turns, and keeps a grant to its task", { tags: "slow" }, async ({
  cockpit,
  model,
}) => {
  const refusal = await cockpit.refusal("task", "create", {
    agentType: "grok",
    instruction: "Hi",
    media: cockpit.file("a.png", PNG),
  });
  expect(refusal).toMatchObject({ code: "media_rejected" });
  model.runs("echo 1 > a").thenSays("Done.").runs("echo 1 > a");
  const { taskId } = await cockpit.run("Build", { agentType: "grok" });
  expect(await cockpit.refusal("task", "approval-mode", taskId, "full-access")).toMatchObject({ status: 3 });
  await cockpit.task("approve", taskId, { scope: "always" });
  await cockpit.reportAfter(taskId, 1);
  expect((await cockpit.run("Build", { agentType: "grok" })).stopReason).toBe("approval");

  await cockpit.task("approval-mode", taskId, "accept-edits");
  model
    .calls("write", { file_path: join(cockpit.work, "b"), content: "2" })
    .calls("enter_plan_mode", {})
    .calls("exit_plan_mode", {})
    .says("Planned.");
  expect(await cockpit.task("send", taskId, { text: "Edit", wait: true })).toMatchObject({
    turnRequests: [{ requestType: "plan" }],
  });
  await cockpit.task("approve", taskId);
  expect((await cockpit.reportAfter(taskId, 3)).message).toBe("Planned.");
  expect(existsSync(join(cockpit.work, "b"))).toBe(true);
});

test("Cockpit Agent says what it needs, and its port asks for a password", { tags: "slow", timeout: 240_000 }, async ({
  cockpit,
  model,
}) => {
  cockpit.configure({ "timeouts.startSeconds": 90 });
  const { taskId, errorMessage } = await cockpit.run("Hi", { agentType: "cockpit" });
  expect(errorMessage).toContain("cockpitAgent.apiKey");
  await cockpit.ok("settings", "set", "cockpitAgent.baseUrl", `${model.url}/v1`);
  expect(await cockpit.ok("settings", "set", "cockpitAgent.apiKey", "dummy-key")).toMatchObject({ value: "(hidden)" });
  model.says("Hello.");
  await cockpit.task("retry-start", taskId);
  expect([(await cockpit.reportAfter(taskId, 1)).message, model.lastRequest.key]).toEqual(["Hello.", "dummy-key"]);

  if (process.platform !== "linux") return;
  const ports = listeningPortsOf(cockpit.pidsOf(taskId).agent);
  expect(ports).not.toEqual([]);
  for (const port of ports) expect((await fetch(`http://127.0.0.1:${port}/session`)).status).toBe(401);
});

test("real Qoder's sign-in error reaches the user as advice", { tags: "slow" }, async ({ cockpit }) => {
  cockpit.configure({ "agents.qoder.enabled": true, "timeouts.startSeconds": 90 });
  expect(await cockpit.run("Hi", { agentType: "qoder" })).toMatchObject({
    startFailed: true,
    errorMessage: expect.stringContaining("cockpit accounts login default --agent-type qoder"),
  });
});

test("no mode answers Antigravity's question, and Cursor's plan is an approval", async ({ cockpit, model }) => {
  setUp(cockpit, model, "antigravity");
  model.asks("Where to?", ["staging", "production"]);
  expect((await cockpit.run("Deploy", { agentType: "antigravity", approvalMode: "full-access" })).stopReason).toBe(
    "question",
  );

  cockpit.configure({ "agents.cursor.command": standInCommand, "agents.cursor.enabled": true });
  const plan = JSON.stringify([{ request: ["cursor/create_plan", { plan: "1. Build" }] }]);
  const { taskId, turnRequests } = await cockpit.run(plan, { agentType: "cursor" });
  expect(turnRequests).toMatchObject([{ kind: "approval", detail: "1. Build" }]);
  await cockpit.task("approve", taskId);
  expect(JSON.parse((await cockpit.reportAfter(taskId, 1)).message).result).toEqual({
    outcome: { outcome: "accepted" },
  });
});

test("agents list and doctor say what is installed and signed in, and what to type next", { tags: "slow" }, async ({
  cockpit,
}) => {
  cockpit.configure({
    "agents.cursor.enabled": true,
    "agents.cursor.command": ["no-such-program"],
    "agents.grok.enabled": false,
  });
  const newcomer = cockpit.with({ env: { ANTHROPIC_API_KEY: undefined } });
  const agents = Object.fromEntries((await newcomer.ok("agents", "list")).map((agent) => [agent.id, agent]));
  expect(agents).toMatchObject({
    claude: { installed: true, version: "2.1.358", signedIn: false, advice: expect.stringContaining("accounts login") },
    codex: { version: "0.177.3", signedIn: true, advice: null },
    cursor: { installed: false, advice: expect.stringContaining("cursor.com") },
    cockpit: { signedIn: false, advice: expect.stringContaining("cockpitAgent") },
  });
  const { healthy, checks } = await cockpit.ok("doctor");
  expect([healthy, checks.find(({ name }) => name === "claude").ok]).toEqual([true, true]);
});
