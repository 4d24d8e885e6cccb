// Modes, models, media and the other controls, with real Claude Code and real Codex.
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, PNG, test, untilEnded } from "../kit/index.ts";

const models = {
  claude: { first: "sonnet", second: "opus", effortOf: (body) => body.output_config.effort },
  codex: { first: "gpt-6-sol", second: "gpt-5.5", effortOf: (body) => body.reasoning.effort },
};

describe.for(["claude", "codex"] as const)("%s", (agentType) => {
  const { first, second, effortOf } = models[agentType];

  test("model and effort reach the provider, and can change", async ({ cockpit, model }) => {
    const refused = await cockpit.refusal("task", "create", { instruction: "Hi", agentType, effort: "absurd" });
    expect(refused).toMatchObject({ status: 1, code: "unsupported", error: expect.stringContaining("high") });
    expect(await cockpit.task("list", { all: true })).toEqual([]);

    model.always(() => ({ text: "Hi." }));
    const { taskId } = await cockpit.run("Hi", { agentType, model: first, effort: "low" });
    expect([model.lastRequest.body.model, effortOf(model.lastRequest.body)]).toEqual([
      expect.stringContaining(first),
      "low",
    ]);

    expect(await cockpit.task("model", taskId, second, { effort: "high" })).toMatchObject({
      model: second,
      effort: "high",
    });
    await cockpit.ask(taskId, "Again");
    expect([model.lastRequest.body.model, effortOf(model.lastRequest.body)]).toEqual([
      expect.stringContaining(second),
      "high",
    ]);
  });

  test("accept-edits lets a change through in each of the project's folders", async ({ cockpit, model }) => {
    const [web, api] = ["web", "api"].map((name) => join(cockpit.work, name));
    for (const folder of [web, api]) mkdirSync(folder);
    await cockpit.ok("project", "create", { name: "Shop", folder: [web, api] });
    model.says("Ready.").runs(`touch a.txt ${api}/b.txt`).thenSays("Edited.").runs("touch c.txt");
    const { taskId } = await cockpit.run("Hi", { agentType, project: "Shop", directory: undefined });

    const changed = await cockpit.task("approval-mode", taskId, "accept-edits");
    expect([changed.approvalMode, changed.warning]).toEqual(["accept-edits", undefined]);
    expect(await cockpit.ask(taskId, "Edit")).toMatchObject({ message: "Edited." });
    expect([join(web, "a.txt"), join(api, "b.txt")].map(existsSync)).toEqual([true, true]);

    expect(await cockpit.task("approval-mode", taskId, "auto")).toMatchObject({ approvalMode: "auto" });
    await cockpit.task("approval-mode", taskId, "supervised");
    expect(await cockpit.ask(taskId, "Edit more")).toMatchObject({ stopReason: "approval" });
  });

  test("an image goes inline, a text file by path, and a stored prompt is appended", async ({ cockpit, model }) => {
    await cockpit.ok("system-prompt", "add", "pirate", { text: "Speak like a pirate." });
    const media = [cockpit.file("-画像 1.png", PNG), cockpit.file("notes.txt", "secret notes")];
    model.says("Arr.");
    const { taskId } = await cockpit.run("Look", { agentType, media, systemPrompt: "pirate" });
    const { raw } = model.lastRequest;
    expect(raw).toMatch(/"media_type":"image\/png"|data:image\/png;base64,/);
    expect(raw).toContain((await cockpit.task("get", taskId)).media[1].path);
    expect(raw).toContain("Speak like a pirate.");
    expect(raw).not.toContain("secret notes");
  });

  test("compact keeps a summary, and clear keeps nothing", async ({ cockpit, model }) => {
    model.says("Noted.").says("<summary>The fruit was durian.</summary>").says("Durian.").says("No idea.");
    const { taskId } = await cockpit.run("Remember lychee", { agentType });
    await cockpit.task("compact", taskId);
    expect(await cockpit.reportAfter(taskId, 1)).toMatchObject({ stopReason: "turn_ended" });
    await cockpit.ask(taskId, "Which fruit?");
    expect(model.lastRequest.raw).toContain("The fruit was durian.");

    expect(await cockpit.task("clear", taskId, { confirm: true })).toMatchObject({ stopReason: "unknown" });
    expect(await cockpit.ask(taskId, "And now?")).toMatchObject({ seq: 5, message: "No idea." });
    expect(model.lastRequest.raw).not.toMatch(/lychee|durian/i);
  });

  test("a steered message joins the running turn", async ({ cockpit, model }) => {
    const slow = model.holds();
    model.says("Changed course.");
    const { taskId } = await cockpit.create("Go north", { agentType });
    await slow.reached;
    const { messageId, queued } = await cockpit.task("send", taskId, { text: "No, south", steer: true });
    // The agent answers this after it has read the message.
    await cockpit.task("reconnect", taskId);
    slow.release("Going north.");
    const report = await cockpit.reportAfter(taskId, 0);
    expect([queued, report.message, report.messageIds[1]]).toEqual([false, "Changed course.", messageId]);
    expect(model.lastRequest.raw).toContain("No, south");
  });

  test("cancel also stops a steered message", async ({ cockpit, model }) => {
    const slow = model.holds();
    const { taskId } = await cockpit.create("Go north", { agentType });
    await slow.reached;
    await cockpit.task("send", taskId, { text: "No, south", steer: true });
    await cockpit.task("reconnect", taskId);
    expect(await cockpit.task("cancel", taskId)).toMatchObject({ stopReason: "turn_ended" });
    expect(model.requests).toHaveLength(1);
  });

  test("a fork has the source's own session, and leaves it alone", async ({ cockpit, model }) => {
    model.says("Lychee noted.").says("Forked.").says("Original.");
    const source = await cockpit.run("Remember lychee", { agentType });
    const fork = await cockpit.task("run", { instruction: "Take the left path", forkFrom: source.taskId });
    expect(fork).toMatchObject({ agentType, report: { seq: 1, message: "Forked." } });
    expect(model.lastRequest.raw).toContain("Lychee noted.");
    expect(model.lastRequest.raw).not.toContain("earlier_conversation");
    await cockpit.ask(source.taskId, "Go on");
    expect(model.lastRequest.raw).not.toContain("left path");
  });

  test("a parked agent wakes with its history", async ({ cockpit, model }) => {
    model.says("Lychee noted.").says("Awake.");
    const { taskId } = await cockpit.run("Remember lychee", { agentType });
    const { agent } = cockpit.pidsOf(taskId);
    await cockpit.ok("settings", "set", "idle.parkAfterSeconds", "0.01");
    await untilEnded(agent);
    expect(await cockpit.ask(taskId, "Hello")).toMatchObject({ seq: 2, message: "Awake." });
    expect(model.lastRequest.raw).toContain("Lychee noted.");
    expect((await cockpit.task("get", taskId)).usage).toMatchObject({ inputTokens: 200 });
  });
});

test("a Claude goal is one turn, however often it loops", async ({ cockpit, model }) => {
  model.says("Ready.").says("Half.").says('{"ok":false,"reason":"half"}').says("All done.").says('{"ok":true}');
  const { taskId } = await cockpit.run("Hi", { agentType: "claude" });
  await cockpit.ok("task", "goal", "start", taskId, { objective: "Finish the release" });
  expect(await cockpit.reportAfter(taskId, 1)).toMatchObject({ stopReason: "turn_ended", message: "All done." });
});

test("a Codex goal is one turn, and cancel pauses it", async ({ cockpit, model }) => {
  model.says("Ready.").says("Half.").calls("update_goal", { status: "complete" }, "goals").says("All done.");
  const { taskId } = await cockpit.run("Hi", { agentType: "codex" });
  await cockpit.ok("task", "goal", "start", taskId, { objective: "Finish the release" });
  expect(await cockpit.reportAfter(taskId, 1)).toMatchObject({ stopReason: "turn_ended", message: "All done." });

  const slow = model.holds();
  await cockpit.ok("task", "goal", "start", taskId, { objective: "Never finish" });
  await slow.reached;
  expect(await cockpit.task("cancel", taskId)).toMatchObject({ stopReason: "turn_ended" });
  model.says("Just this.");
  expect(await cockpit.ask(taskId, "Hello")).toMatchObject({ seq: 4, message: "Just this." });
});

test("Codex gets a listed service tier, and an unlisted one is refused", async ({ cockpit, model }) => {
  model.says("Quick.");
  await cockpit.run("Hi", { agentType: "codex", serviceTier: "fast" });
  expect(model.lastRequest.body.service_tier).toBe("priority");
  for (const flags of [
    { agentType: "codex", serviceTier: "ultrafast" },
    { agentType: "claude", serviceTier: "standard" },
  ]) {
    expect(await cockpit.refusal("task", "create", { instruction: "Hi", ...flags })).toMatchObject({
      code: "unsupported",
    });
  }
});

test("a file change shows its content, and Codex in full-access asks nothing", async ({ cockpit, model }) => {
  const path = join(cockpit.work, "new.txt");
  model.calls("Write", { file_path: path, content: "fresh line" });
  const claude = await cockpit.run("Write", { agentType: "claude" });
  model.runs("apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: new.txt\n+fresh line\n*** End Patch\nEOF", {
    outsideSandbox: false,
  });
  const codex = await cockpit.run("Write", { agentType: "codex" });
  for (const { turnRequests } of [claude, codex]) expect(turnRequests[0].detail).toMatch(/new\.txt\n\+?fresh line/);

  model.runs("touch new.txt").thenSays("Done.");
  expect((await cockpit.run("Write", { agentType: "codex", approvalMode: "full-access" })).report.message).toBe(
    "Done.",
  );
  expect(existsSync(path)).toBe(true);
});

test("Claude's mode is the one in force where a model lacks auto", async ({ cockpit, model }) => {
  model.says("Hi.");
  const flags = { agentType: "claude", approvalMode: "auto", model: "claude-3-5-haiku-20241022" };
  const { taskId, approvalMode } = await cockpit.run("Hi", flags);
  expect(approvalMode).toBe("supervised");
  const { conversation } = await cockpit.task("get", taskId);
  expect(conversation).toContainEqual(
    expect.objectContaining({ role: "system", text: expect.stringContaining("not auto") }),
  );
});

test("the next turn goes to another agent, with the conversation", async ({ cockpit, model }) => {
  model.says("Lychee noted.").says("Codex here.");
  const { taskId } = await cockpit.run("Remember lychee", { agentType: "claude" });
  expect(await cockpit.task("agent", taskId, "codex")).toMatchObject({
    agentType: "claude",
    plannedAgentType: "codex",
  });
  expect(await cockpit.task("send", taskId, { text: "Who?", wait: true })).toMatchObject({
    agentType: "codex",
    report: { message: "Codex here." },
  });
  expect(JSON.stringify(model.lastRequest.body.input)).toContain("Lychee noted.");
});

test("Claude in full-access asks nothing, or as root refuses it and says so", async ({ cockpit, model }) => {
  const isRoot = process.getuid?.() === 0;
  model.says("Ready.").runs("touch built.txt").thenSays("Built.");
  const { taskId } = await cockpit.run("Hi", { agentType: "claude" });
  const { approvalMode, warning } = await cockpit.task("approval-mode", taskId, "full-access");
  expect([approvalMode, Boolean(warning)]).toEqual([isRoot ? "supervised" : "full-access", isRoot]);
  expect((await cockpit.ask(taskId, "Build")).stopReason).toBe(isRoot ? "approval" : "turn_ended");

  model.always(() => ({ text: "Hi." }));
  const { errorMessage } = await cockpit.run("Hi", { agentType: "claude", approvalMode: "full-access" });
  expect(errorMessage).toEqual(isRoot ? expect.stringContaining("root") : null);
});
