// What is the person's to decide reaches the person, with real Claude Code and real Codex.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { NOBODY } from "../kit/cockpit.ts";
import { describe, expect, test } from "../kit/index.ts";
import { cliPath, codexConfig, repositoryRoot } from "../kit/machine.ts";

const formServer = { command: process.execPath, args: [join(repositoryRoot, "test", "kit", "form-server.mjs")] };

describe.for(["claude", "codex"])("%s", (agentType) => {
  test("an MCP server's form is a question", async ({ cockpit, model }) => {
    cockpit.file("../user/.claude.json", JSON.stringify({ mcpServers: { forms: formServer } }));
    cockpit.file(
      "../user/.codex/config.toml",
      `${codexConfig(model.url)}[mcp_servers.forms]\nrequired = true\n` +
        `command = ${JSON.stringify(formServer.command)}\nargs = ${JSON.stringify(formServer.args)}\n`,
    );
    if (agentType === "claude") model.calls("mcp__forms__deploy", {});
    else model.calls("deploy", {}, "mcp__forms");
    model.says("Deployed.");
    const { taskId, report } = await cockpit.run("Deploy", { agentType });
    const asked = await cockpit.approveUntilEnd(taskId, report);
    expect(asked).toMatchObject({ stopReason: "question", message: expect.stringContaining("forms asks: Where to?") });
    const [{ questions }] = (await cockpit.task("get", taskId)).turnRequests;
    await cockpit.task("answer", taskId, { text: questions.map(({ id }) => ({ stage: "staging", copies: "41" })[id]) });
    expect((await cockpit.reportAfter(taskId, asked.seq)).message).toBe("Deployed.");
    expect(model.lastRequest.raw).toContain("accept staging 42");
  });

  test("a steer that a cancel overtook goes back to the held queue, and can be taken back", async ({
    cockpit,
    model,
  }) => {
    model.runs("touch running; sleep 600").says("Read at last.");
    const { taskId } = await cockpit.run("Build", { agentType });
    await cockpit.task("approve", taskId);
    await expect.poll(() => existsSync(join(cockpit.work, "running"))).toBe(true);
    await cockpit.task("send", taskId, { text: "Mind the quince", steer: true });
    const { messageId } = await cockpit.task("send", taskId, { text: "Mind the medlar", steer: true });
    await cockpit.task("cancel", taskId);
    expect(await cockpit.reportAfter(taskId, 1)).toMatchObject({ cancelled: true });
    const { queue, conversation } = await cockpit.task("get", taskId);
    expect(queue).toMatchObject([{ text: "Mind the quince" }, { messageId }]);
    expect(conversation.find(({ text }) => text === "Mind the quince").data.received).toBe(false);

    await cockpit.task("queue", taskId, { remove: messageId });
    model.always(() => ({ text: "Done." }));
    expect((await cockpit.ask(taskId, "Go on")).message).toBe("Done.");
    expect(model.lastRequest.raw.match(/quince|medlar/g)).toEqual(["quince"]);
  });
});

test("Codex's question in passing becomes an Ask, beside the task's own", async ({ cockpit, model }) => {
  const questions = [{ title: "Which colour?", options: ["teal", "ochre"] }];
  model.calls("request_user_input_async", { questions }).thenSays("Painting meanwhile.").says("Repainted.");
  const { taskId, report } = await cockpit.run("Paint", { agentType: "codex" });
  expect(report.message).toBe("Painting meanwhile.");
  const [ask] = (await cockpit.ok("ask", "list")).asks;
  expect(ask).toMatchObject({ isAside: true, summary: expect.stringContaining("Which colour?") });
  await cockpit.as(taskId).ok("ask", { summary: "And the brush?" });

  await cockpit.ok("ask", "answer", ask.id, { choice: "ochre" });
  expect(await cockpit.reportAfter(taskId, 1)).toMatchObject({ trigger: "ask", message: "Repainted." });
  expect(JSON.stringify(model.lastRequest.body.input.at(-1))).toContain("ochre");
});

test("the user's rule that Claude must ask outranks an earlier always", async ({ cockpit, model }) => {
  cockpit.file("../user/.claude/settings.json", JSON.stringify({ permissions: { ask: ["Bash(touch:*)"] } }));
  model.runs("touch a").runs("touch a");
  const { taskId } = await cockpit.run("Build", { agentType: "claude" });
  await cockpit.task("approve", taskId, { scope: "always" });
  expect((await cockpit.reportAfter(taskId, 1)).stopReason).toBe("approval");
});

/** Claude's own way to propose a plan: it writes the file that its instructions name, and asks to leave plan mode. */
function plansInFile(model, plan: string) {
  const writing = ({ raw }) => ({ file_path: raw.match(/\/[\w/.-]+\/plans\/[\w-]+\.md/)[0], content: plan });
  return model.replies((request) => ({ tool: "Write", input: writing(request) })).calls("ExitPlanMode", {});
}

test("a plan that Claude makes unasked is shown as such, and carried out in the task's mode", async ({
  cockpit,
  model,
}) => {
  const dug = join(cockpit.work, "dug.txt");
  plansInFile(model.calls("EnterPlanMode", {}), "1. Dig");
  model.calls("Write", { file_path: dug, content: "" }).says("Dug.");
  const { taskId, ...task } = await cockpit.run("Dig", { agentType: "claude", approvalMode: "accept-edits" });
  expect(task).toMatchObject({ isPlanning: true, turnRequests: [{ isPlan: true, detail: "1. Dig" }] });
  await cockpit.task("approve", taskId);
  expect(await cockpit.task("wait", taskId, { since: 1 })).toMatchObject({
    isPlanning: false,
    approvalMode: "accept-edits",
    report: { message: "Dug." },
  });
  expect(existsSync(dug)).toBe(true);
});

/** Root may keep the project where nobody else can read it. */
const isRootsOwn =
  process.getuid!() === 0 && spawnSync(process.execPath, [cliPath, "help"], { uid: NOBODY }).status !== 0;

test.skipIf(isRootsOwn)(
  "for an ordinary user, Claude's full access asks nothing, except before a plan",
  async ({ cockpit: any, model }) => {
    const cockpit = any.asOrdinaryUser();
    const exists = (name: string) => existsSync(join(cockpit.work, name));
    model.runs("touch free").thenSays("Built.");
    const { taskId, ...task } = await cockpit.run("Build", { agentType: "claude", approvalMode: "full-access" });
    expect([task, exists("free")]).toMatchObject([
      { approvalMode: "full-access", report: { message: "Built." } },
      true,
    ]);

    plansInFile(model.runs("touch early"), "1. Dig").runs("touch late").says("Dug.");
    const { seq } = await cockpit.ask(taskId, "Dig", { plan: true });
    expect(exists("early")).toBe(false);
    await cockpit.task("deny", taskId);
    expect((await cockpit.task("wait", taskId, { since: seq })).turnRequests).toMatchObject([{ isPlan: true }]);
    await cockpit.task("approve", taskId);
    expect([(await cockpit.reportAfter(taskId, seq + 1)).message, exists("late")]).toEqual(["Dug.", true]);
    await cockpit.stop();
  },
);

test("a mode that Codex takes only with its next turn shows as pending", async ({ cockpit, model }) => {
  const held = model.holds();
  const { taskId } = await cockpit.create("Work", { agentType: "codex", approvalMode: "full-access" });
  await held.reached;
  expect(await cockpit.task("approval-mode", taskId, "supervised")).toMatchObject({
    approvalMode: "full-access",
    pendingApprovalMode: "supervised",
  });
  held.release("Done.");
  await cockpit.reportAfter(taskId, 0);
  model.runs("touch a");
  expect(await cockpit.task("send", taskId, { text: "More", wait: true })).toMatchObject({
    approvalMode: "supervised",
    pendingApprovalMode: null,
    stopReason: "approval",
  });
});
