import { join } from "node:path";
import { expect, steps, test } from "../kit/index.ts";

test("several requests need --request, and of two racing answers one wins", { tags: "quick" }, async ({ cockpit }) => {
  const { taskId } = await cockpit.run(steps({ ask: ["make", "deploy"] }));
  const pending = async () => (await cockpit.task("get", taskId)).turnRequests;
  await expect.poll(pending).toMatchObject([{ detail: "make" }, { detail: "deploy" }]);
  const [make, deploy] = (await pending()).map(({ requestId }) => requestId);
  expect(await cockpit.refusal("task", "approve", taskId)).toMatchObject({ status: 3, code: "request_ambiguous" });
  expect(await cockpit.refusal("task", "answer", taskId, { text: "yes" })).toMatchObject({
    code: "no_pending_request",
  });
  expect(await cockpit.task("deny", taskId, { request: deploy })).toMatchObject({
    stopReason: "approval",
    latestReportSeq: 1,
  });

  const race = await Promise.all(
    ["approve", "deny"].map((verb) => cockpit.exec("task", verb, taskId, { request: make })),
  );
  expect(race.map(({ status }) => status).sort()).toEqual([0, 3]);
  const winner = race[0].status === 0 ? "allow_once" : "reject_once";
  expect((await cockpit.reportAfter(taskId, 1)).message).toBe(`${winner},reject_once`);
});

test("each mode lets through what it should, and a grant outlasts the process", async ({ cockpit }) => {
  const { taskId } = await cockpit.run(steps({ edit: join(cockpit.work, "a.txt") }), { approvalMode: "accept-edits" });
  expect(await cockpit.ask(taskId, steps({ edit: `${cockpit.work}/../outside.txt` }))).toMatchObject({
    seq: 2,
    stopReason: "approval",
  });
  await cockpit.task("deny", taskId);
  await cockpit.reportAfter(taskId, 2);
  await cockpit.ask(taskId, steps({ ask: "make" }));
  await cockpit.task("approve", taskId, { scope: "always" });
  await cockpit.reportAfter(taskId, 4);
  await cockpit.task("complete", taskId);
  await cockpit.task("resume", taskId);
  expect((await cockpit.ask(taskId, steps({ ask: "make" }))).message).toBe("allow_once");
  await cockpit.task("approval-mode", taskId, "full-access");
  expect((await cockpit.ask(taskId, steps({ ask: "deploy" }))).message).toBe("allow_once");
});

test("a task cannot approve for, or widen, itself or an ancestor", { tags: "quick" }, async ({ cockpit }) => {
  const parent = await cockpit.run(steps({ ask: "make" }), { approvalMode: "accept-edits" });
  const child = await cockpit.as(parent.taskId).run(steps({ ask: "make" }));
  expect(child.approvalMode).toBe("supervised");
  for (const { taskId } of [parent, child]) {
    for (const words of [
      ["approve", taskId],
      ["approval-mode", taskId, "full-access"],
    ]) {
      expect(await cockpit.as(child.taskId).refusal("task", ...words)).toMatchObject({
        status: 1,
        code: "self_approval_denied",
      });
    }
  }
  await cockpit.as(child.taskId).task("approval-mode", parent.taskId, "supervised");
  await cockpit.as(parent.taskId).task("approve", child.taskId);
});

test("a busy parent gets its notices as one message, and an error ends a wait with the state from before", async ({
  cockpit,
  model,
}) => {
  const busy = model.holds();
  const parent = await cockpit.create(steps({ model: 1 }));
  await busy.reached;
  const child = await cockpit.run(steps({ ask: "make" }), { parentTaskId: parent.taskId });
  process.kill(cockpit.pidsOf(child.taskId).agent, "SIGKILL");
  await cockpit.reportAfter(child.taskId, 2);
  expect(await cockpit.reports(child.taskId)).toMatchObject([
    { approvalEvent: "approval_waiting", stopReason: "approval" },
    { approvalEvent: "approval_resolved", status: "waiting_confirmation", stopReason: "approval" },
    { status: "error" },
  ]);

  await cockpit.killDaemon();
  await cockpit.task("agent", parent.taskId, "codex");
  busy.release("Free now.");
  const woken = await cockpit.reportAfter(parent.taskId, 1);
  expect(woken).toMatchObject({
    trigger: "notice",
    message: expect.stringMatching(/approval_waiting.*"make".*approval_resolved/s),
  });
  expect(woken.messageIds).toHaveLength(2);
  expect(await cockpit.task("agent", parent.taskId)).toMatchObject({
    agentType: "stand-in",
    plannedAgentType: "codex",
  });
});

test("a notice revives no completed parent, and is never typed into a terminal", async ({ cockpit }) => {
  const completed = await cockpit.run("Hi");
  await cockpit.task("complete", completed.taskId);
  const terminal = await cockpit.task("run", { command: "cat" });
  for (const { taskId } of [completed, terminal]) {
    const before = await cockpit.task("get", taskId);
    await cockpit.run(steps({ ask: "make" }), { parentTaskId: taskId });
    expect(await cockpit.task("get", taskId)).toEqual(before);
  }
});

test("a task that gains a waiting child is told, even through a clear", async ({ cockpit }) => {
  const top = await cockpit.run("Hi");
  await cockpit.stop();
  const middle = await cockpit.task("run", { command: "true", parentTaskId: top.taskId });
  const child = await cockpit.run(steps({ ask: "make" }), { parentTaskId: middle.taskId });
  await cockpit.task("remove", middle.taskId);
  await cockpit.task("clear", top.taskId, { confirm: true });
  expect(await cockpit.reportAfter(top.taskId, 2)).toMatchObject({
    trigger: "notice",
    message: expect.stringContaining(child.taskId),
  });
});
