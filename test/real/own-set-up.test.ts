// The user's own set-up of Claude Code and Codex holds in Cockpit too.
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "../kit/index.ts";
import { codexConfig } from "../kit/machine.ts";

test("Codex keeps its instructions and its sandbox's settings, also after a change of mode", async ({
  cockpit,
  model,
}) => {
  const cache = join(cockpit.machine.root, "cache");
  mkdirSync(cache);
  cockpit.file(
    "../user/.codex/config.toml",
    `developer_instructions = "Always mention quinces."\n${codexConfig(model.url)}[sandbox_workspace_write]\n` +
      `network_access = true\nexclude_slash_tmp = true\nwritable_roots = ["${cache}"]\n`,
  );
  model.always(() => ({ text: "Done." }));
  const { taskId } = await cockpit.run("Hi", { agentType: "codex" });
  expect(model.lastRequest.raw).toMatch(/Always mention quinces\..*cockpit help agents/);

  await cockpit.task("approval-mode", taskId, "accept-edits");
  await cockpit.ask(taskId, "Again");
  const sandbox = model.lastRequest.raw.slice(model.lastRequest.raw.lastIndexOf("`sandbox_mode` is"));
  expect(sandbox).toMatch(/^`sandbox_mode` is `workspace-write`.*Network access is enabled/);
  expect(sandbox).toContain(cache);
  expect(sandbox).not.toContain("`/tmp`");
});

describe.for([
  ["claude", ".claude/projects"],
  ["codex", ".codex/sessions"],
])("%s", ([agentType, sessions]) => {
  test("a session that the agent has deleted is replaced by one that is handed the conversation", async ({
    cockpit,
    model,
  }) => {
    model.says("Lychee noted.").says("It was lychee.");
    const { taskId, sessionId } = await cockpit.run("Remember lychee", { agentType });
    await cockpit.park(taskId);
    rmSync(join(cockpit.machine.user, sessions), { recursive: true });
    const after = await cockpit.task("send", taskId, { text: "Which fruit?", wait: true });
    expect(after.report).toMatchObject({ seq: 2, message: "It was lychee." });
    expect(after.sessionId).not.toBe(sessionId);
    expect(model.lastRequest.raw).toMatch(/earlier_conversation.*Lychee noted\./);
    expect((await cockpit.items(taskId)).map(({ data }) => data.topic)).toContain("session");
  });
});

test("a prompt that the user's hook blocks is incomplete", async ({ cockpit, model }) => {
  const hooks = { UserPromptSubmit: [{ hooks: [{ type: "command", command: "echo Not today >&2; exit 2" }] }] };
  cockpit.file("../user/.claude/settings.json", JSON.stringify({ hooks }));
  const { status, reply } = await cockpit.exec("task", "run", { instruction: "Hi", agentType: "claude", check: true });
  expect([status, reply.data.report.incomplete, model.requests]).toEqual([4, expect.stringContaining("Not today"), []]);
});

const givingUp = {
  claude(model) {
    const isCheck = ({ body }) => !body.tools?.length;
    model.when(isCheck).always(() => ({ text: '{"ok":false,"reason":"The moon is too far"}' }));
    model.always(() => ({ text: "Not yet." }));
  },
  codex: (model) => model.calls("update_goal", { status: "blocked" }, "goals"),
};

test.for(["claude", "codex"])("a goal that %s gives up is incomplete", async (agentType, { cockpit, model }) => {
  model.says("Hello.");
  const { taskId } = await cockpit.run("Hi", { agentType });
  givingUp[agentType](model);
  model.says("I cannot.");
  await cockpit.task("goal", "start", taskId, { objective: "Fetch the moon" });
  const { status, reply } = await cockpit.exec("task", "wait", taskId, { since: 1, check: true });
  expect([status, reply.data.report]).toMatchObject([4, { incomplete: expect.stringMatching(/goal/i) }]);
});
