// The corners of ACP that no installed agent can be brought into, on the stand-in.
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expectValidAcp } from "../kit/acp-schema.ts";
import { expect, steps, test } from "../kit/index.ts";
import { standInCommand } from "../kit/machine.ts";

const words = (messageId: string, text: string) => ({
  update: { sessionUpdate: "agent_message_chunk", messageId, content: { type: "text", text } },
});

test("a call's late input and a new message's id are followed", { tags: "quick" }, async ({ cockpit }) => {
  const call = (sessionUpdate, fields) => ({ update: { sessionUpdate, toolCallId: "one", ...fields } });
  const { taskId, report } = await cockpit.run(
    steps(
      call("tool_call", { title: "Shell", status: "pending" }),
      call("tool_call_update", { kind: "execute", rawInput: { command: "make all" } }),
      call("tool_call_update", { status: "failed" }),
      words("first", "One."),
      words("second", "Two."),
    ),
  );
  expect(report.message).toBe("Two.");
  expect((await cockpit.items(taskId)).slice(1)).toMatchObject([
    { kind: "command", text: expect.stringContaining("make all"), data: { command: "make all", status: "failed" } },
    { text: "One." },
    { text: "Two." },
  ]);
});

test("a request that the agent takes back is withdrawn", async ({ cockpit, model }) => {
  const held = model.holds();
  const { taskId, stopReason } = await cockpit.run(steps({ retract: "make" }));
  expect(stopReason).toBe("approval");
  held.release("Never mind: ");
  expect((await cockpit.reportAfter(taskId, 1)).message).toBe("Never mind: cancelled");
  expect((await cockpit.items(taskId)).find(({ kind }) => kind === "request").data.outcome).toBe("withdrawn");
});

test("a request that cannot be read is answered, noted and kept for `task debug`", async ({ cockpit }) => {
  const { taskId, report } = await cockpit.run(steps({ request: ["session/request_permission", { options: null }] }));
  expect(JSON.parse(report.message).error.code).toBe(-32602);
  expect((await cockpit.items(taskId)).map(({ kind }) => kind)).toContain("notice");
  await cockpit.task("complete", taskId);
  const { frames } = await cockpit.task("debug", taskId);
  const lastOf = (text: string) => frames.findIndex((frame) => frame.text.includes(text));
  expect(frames[lastOf('"options":null')].from).toBe("agent");
  expect(frames[lastOf("-32602")].from).toBe("cockpit");
});

test("`task debug` keeps the end of a long exchange", async ({ cockpit }) => {
  const { taskId } = await cockpit.run(steps(...Array(60).fill({ big: 100_000 }), { say: "The end" }));
  const texts = (await cockpit.task("debug", taskId)).frames.map(({ text }) => text).join("");
  expect(texts.length).toBeGreaterThan(1_800_000);
  expect(texts.length).toBeLessThanOrEqual(2 * 1024 * 1024);
  expect(texts.slice(-1000)).toContain("The end");
});

test("an agent that starts without asking is switched, or else shown as it is", async ({ cockpit }) => {
  cockpit.standInWith("--yolo");
  expect((await cockpit.run("Hi")).approvalMode).toBe("supervised");
  expect(cockpit.standInLog("session/set_mode")).toMatchObject([{ params: { modeId: "default" } }]);
  cockpit.standInWith("--yolo", "--never-asks");
  expect((await cockpit.run("Hi")).approvalMode).toBe("full-access");
});

test("accept-edits asks about an edit through a link that leaves the folder", async ({ cockpit }) => {
  symlinkSync(cockpit.machine.user, join(cockpit.work, "out"));
  const editing = (path: string) =>
    cockpit.run(steps({ edit: join(cockpit.work, path) }), { approvalMode: "accept-edits" });
  expect((await editing("new/inside.txt")).report.message).toBe("allow_once");
  expect((await editing("out/new/.profile")).stopReason).toBe("approval");
});

test("an agent that wants `authenticate` gets it once", async ({ cockpit }) => {
  cockpit.standInWith("--wants-sign-in");
  expect((await cockpit.run("Hi")).report.message).toBe("echo: Hi");
  cockpit.standInWith("--wants-sign-in", "--signed-out");
  expect((await cockpit.run("Hi")).errorMessage).toContain("Sign in");
  expect(cockpit.standInLog("authenticate")).toHaveLength(2);
  expectValidAcp(cockpit.standInLog());
});

test("an exhausted daily quota is a usage limit", async ({ cockpit }) => {
  const { stopReason } = await cockpit.run(steps({ fail: "You have exhausted your daily quota on this model." }));
  expect(stopReason).toBe("usage_limit");
});

test("nothing stays running after its process is gone", async ({ cockpit }) => {
  const update = {
    sessionUpdate: "tool_call",
    toolCallId: "one",
    title: "make",
    kind: "execute",
    status: "in_progress",
  };
  const { taskId } = await cockpit.run(steps({ update }, { exit: 1 }));
  expect((await cockpit.items(taskId)).slice(1)).toMatchObject([
    { kind: "command", data: { status: "cancelled" } },
    { kind: "notice", data: { topic: "failed" } },
  ]);
});

test("a stored command wins for Gemini CLI, which is nobody's default until it is added", async ({ cockpit }) => {
  const others = ["claude", "codex", "grok", "cockpit", "stand-in"].map((id) => [`agents.${id}.enabled`, false]);
  cockpit.configure({ ...Object.fromEntries(others), "agents.gemini.enabled": true });
  expect((await cockpit.refusal("task", "run", { instruction: "Hi" })).code).toBe("agent_not_available");
  await cockpit.ok("agents", "add", "gemini", "--", ...standInCommand);
  expect((await cockpit.run("Hi", { agentType: "gemini" })).report.message).toBe("echo: Hi");
  await cockpit.ok("agents", "remove", "gemini");
  const listed = (await cockpit.ok("agents", "list")).find(({ id }) => id === "gemini");
  expect(listed.command).toEqual(["gemini", "--acp"]);
});
