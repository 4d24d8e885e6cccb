import { readFileSync } from "node:fs";
import { expect, kill, PNG, test } from "../kit/index.ts";
import { allowCockpit } from "./kit.ts";

const resolved = (askId, ...answers) => ({
  event: "cockpit.ask.resolved",
  version: 1,
  ask_id: askId,
  outcome: "answered",
  answered_by: "user",
  answers,
});

test("Claude asks, ends its turn, and continues with the answer after a crash", async ({ cockpit, model }) => {
  model
    .runs('cockpit ask --summary "Which stage?" --choice staging --choice-description "Safe" --choice production')
    .thenSays("I have asked.")
    .thenSays("Deployed to staging.");
  allowCockpit(cockpit);
  const task = await cockpit.run("Deploy", { agentType: "claude" });
  expect(task).toMatchObject({ hasPendingAsk: true, report: { message: "I have asked." } });
  const [ask] = (await cockpit.ok("ask", "list", { task: task.id })).asks;
  expect(ask.choices).toEqual([
    { value: "staging", description: "Safe" },
    { value: "production", description: null },
  ]);

  await cockpit.killDaemon();
  await cockpit.ok("ask", "answer", ask.id, { choice: "staging" });
  expect(await cockpit.task("wait", task.id, { since: 1 })).toMatchObject({
    hasPendingAsk: false,
    report: { message: "Deployed to staging.", trigger: "ask" },
  });
  const answer = JSON.stringify(resolved(ask.id, { type: "choice", value: "staging" }));
  expect(model.lastRequest.raw).toContain(JSON.stringify(answer).slice(1, -1));
});

test("a sandboxed Codex asks through MCP", async ({ cockpit, model }) => {
  model
    .calls("ask", { summary: "Go?", choices: [{ id: "yes" }] }, "mcp__cockpit")
    .thenSays("Asked.")
    .thenSays("Going.");
  const { id } = await cockpit.run("Ask first", { agentType: "codex", approvalMode: "accept-edits" });
  await cockpit.task("approve", id);
  expect(await cockpit.reportAfter(id, 1)).toMatchObject({ message: "Asked." });
  const [ask] = (await cockpit.ok("ask", "list")).asks;
  await cockpit.ok("ask", "answer", ask.id, { input: "Only on Monday" });
  expect(await cockpit.reportAfter(id, 2)).toMatchObject({ message: "Going." });
  expect(model.lastRequest.raw).toContain("Only on Monday");
});

test("an Ask is checked, is answered once, and keeps its answer for a lost agent", { tags: "quick" }, async ({
  cockpit,
}) => {
  const { id } = await cockpit.run("Hello");
  const agent = cockpit.as(id);
  const codeOf = async (caller, ...words) => (await caller.refusal("ask", ...words)).code;
  expect(await codeOf(cockpit, { summary: "Who?" })).toBe("invalid_argument");
  const media = cockpit.file("plan.png", PNG);
  const { askId } = await agent.ok("ask", { summary: "Which?", choice: ["a", "b"], multiple: true, media });
  expect(readFileSync((await cockpit.ok("ask", "get", askId)).ask.media[0].path)).toEqual(PNG);
  expect(await codeOf(agent, { summary: "More?" })).toBe("ask_already_pending");
  expect(await codeOf(agent, "answer", askId, { choice: "a" })).toBe("self_approval_denied");
  expect(await codeOf(cockpit, "answer", askId, { choice: "c" })).toBe("invalid_answer");

  await kill(cockpit.pidsOf(id).agent);
  await cockpit.reportAfter(id, 1);
  expect((await cockpit.ok("ask", "answer", askId, { choice: ["a", "b"] })).warning).toContain("task resume");
  expect(await codeOf(cockpit, "answer", askId, { choice: "a" })).toBe("invalid_ask_state");
  await cockpit.task("resume", id);
  await expect
    .poll(() => cockpit.prompts()[1])
    .toBe(JSON.stringify(resolved(askId, { type: "choices", values: ["a", "b"] })));
});

test("closing an Ask wakes nobody, completing a task closes its Ask, and a notice is kept", async ({ cockpit }) => {
  const { id } = await cockpit.run("Hello");
  await cockpit.ok("ask", "close", (await cockpit.as(id).ok("ask", { summary: "One?" })).askId);
  expect(await cockpit.task("get", id)).toMatchObject({ hasPendingAsk: false, queue: [], readyForNextPrompt: true });
  await cockpit.as(id).ok("ask", { summary: "Two?" });
  expect(await cockpit.task("complete", id)).toMatchObject({ hasPendingAsk: false });
  expect((await cockpit.ok("ask", "list", "--all")).asks).toMatchObject([{ status: "closed" }, { status: "closed" }]);
  expect(cockpit.prompts()).toEqual(["Hello"]);

  await cockpit.ok("display", { text: "Ready", title: "Build" });
  expect((await cockpit.ok("display", "list")).displays).toMatchObject([{ text: "Ready", title: "Build" }]);
});
