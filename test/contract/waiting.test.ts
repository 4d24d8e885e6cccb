import { expect, steps, test } from "../kit/index.ts";

const SUMMARY_FIELDS =
  "id name status stopReason hasPendingAsk parentMasterId directory projectId agentType createdAt updatedAt";

test("wait returns the first report after --since, the latest without it, and null at the end", {
  tags: "quick",
}, async ({ cockpit }) => {
  const { taskId } = await cockpit.run("one");
  await cockpit.ask(taskId, "two");
  expect((await cockpit.reportAfter(taskId.slice(0, 4), 0)).message).toBe("echo: one");
  expect((await cockpit.task("wait", taskId)).report.message).toBe("echo: two");
  expect(await cockpit.task("wait", taskId, { since: 2, timeout: 0 })).toMatchObject({ timeout: true, report: null });
  await cockpit.task("complete", taskId);
  expect(await cockpit.task("wait", taskId, { since: 3 })).toMatchObject({ timeout: false, report: null });
  expect(await cockpit.refusal("task", "send", taskId, { text: "three" })).toMatchObject({
    status: 3,
    code: "invalid_task_state",
  });
});

test("waiting on several gives each new report once, and passes over completed tasks", async ({ cockpit }) => {
  const done = await cockpit.task("run", { command: "true" });
  const [one, two] = [await cockpit.run("one"), await cockpit.run("two")];
  const ids = [done, one, two].map(({ taskId }) => taskId);
  expect(await cockpit.task("wait", ...ids, { since: "1,0,0" })).toMatchObject({ taskId: one.taskId, since: "1,1,0" });
  expect(await cockpit.task("wait", ...ids, { since: "1,1,0" })).toMatchObject({ taskId: two.taskId, since: "1,1,1" });
  expect(await cockpit.task("wait", ...ids, { since: "1,1,1", timeout: 0 })).toMatchObject({
    timeout: true,
    since: "1,1,1",
  });
  expect(await cockpit.refusal("task", "wait", ...ids, { since: "1" })).toMatchObject({ code: "invalid_argument" });
});

test("run stays ok when its wait times out or its task is removed", async ({ cockpit, model }) => {
  const { status, reply } = await cockpit.exec("task", "run", { command: "sleep 1000", timeout: 0, check: true });
  expect([status, reply]).toMatchObject([4, { ok: true, data: { timeout: true, report: null, status: "running" } }]);

  const slow = model.holds();
  const running = cockpit.run(steps({ model: 1 }), { name: "doomed" });
  await slow.reached;
  const [{ id }] = await cockpit.task("list", { name: "DOOM" });
  await cockpit.task("remove", id);
  expect(await running).toMatchObject({ taskId: id, report: null, waitError: { code: "task_not_found" } });
});

test("a message never answers an approval, and a cancel holds the queue until the next send", {
  tags: "quick",
}, async ({ cockpit }) => {
  const first = steps({ ask: "make" });
  const { taskId } = await cockpit.run(first);
  expect(await cockpit.task("send", taskId, { text: "yes", wait: true })).toMatchObject({
    queued: true,
    warning: expect.stringContaining(`cockpit task approve ${taskId}`),
    report: { seq: 1, stopReason: "approval" },
  });
  await cockpit.task("cancel", taskId);
  expect(await cockpit.task("queue", taskId)).toMatchObject({
    held: true,
    queue: [{ text: "yes" }],
    readyForNextPrompt: true,
  });
  expect(await cockpit.refusal("task", "cancel", taskId)).toMatchObject({ status: 3, code: "no_turn_in_flight" });
  expect(await cockpit.ask(taskId, "later")).toMatchObject({ seq: 4, message: "echo: later" });
  expect(cockpit.prompts()).toEqual([first, "yes", "later"]);
});

test("a queued message's waiter gets the error that holds it up, or dropped", async ({ cockpit, model }) => {
  const slow = model.holds();
  const { taskId } = await cockpit.create(steps({ model: 1 }, { fail: "It broke" }));
  await slow.reached;
  const queueAndWait = async (text) => {
    const answer = cockpit.task("send", taskId, { text, wait: true });
    await expect.poll(async () => (await cockpit.task("queue", taskId)).queue).toHaveLength(1);
    return { answer };
  };
  const cleared = await queueAndWait("cleared");
  expect(await cockpit.task("queue", taskId, { clear: true })).toMatchObject({ cleared: 1, queue: [] });
  expect(await cleared.answer).toMatchObject({ dropped: true, report: null, timeout: false });

  const held = await queueAndWait("held");
  slow.release("Almost.");
  expect((await held.answer).report).toMatchObject({ stopReason: "runtime_error", message: "It broke" });
  await cockpit.task("resume", taskId);
  expect(await cockpit.reportAfter(taskId, 1)).toMatchObject({ message: "echo: held" });
});

test("send --key sends once", async ({ cockpit }) => {
  const { taskId } = await cockpit.run("one");
  const flags = { text: "two", key: "k", wait: true };
  const [first, second] = [await cockpit.task("send", taskId, flags), await cockpit.task("send", taskId, flags)];
  expect(second).toMatchObject({ messageId: first.messageId, report: first.report, replayed: true });
  expect(cockpit.prompts()).toEqual(["one", "two"]);
});

test("the three views hold what they should, and answers never echo the instruction", async ({ cockpit }) => {
  const instruction = "long ".repeat(200);
  const created = await cockpit.create(instruction, { name: "Named" });
  expect(JSON.stringify(created)).not.toContain("long");
  await cockpit.ask(created.taskId, "a\nb\nc");
  const { reply } = await cockpit.exec("task", "list", { summary: true });
  expect([Object.keys(reply.data[0]).join(" "), Object.keys(reply)]).toEqual([
    SUMMARY_FIELDS,
    ["ok", "data", "generatedAt"],
  ]);
  expect((await cockpit.task("list"))[0].instruction).toBe(instruction.slice(0, 500));
  expect(await cockpit.task("get", created.taskId, { turns: 1 })).toMatchObject({
    instruction,
    truncated: false,
    conversation: [{ text: "a\nb\nc" }, {}],
  });
  expect(await cockpit.task("get", created.taskId, { maxLines: 2 })).toMatchObject({
    truncated: true,
    conversation: [{ text: "b\nc" }],
  });
});
