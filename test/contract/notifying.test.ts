// `--notify-parent`.
import { expect, steps, test } from "../kit/index.ts";

test("results that wait together wake the parent once, without the approvals that are over", {
  tags: "quick",
}, async ({ cockpit, model }) => {
  const parentsTurn = model.holds();
  const parent = (await cockpit.create(steps({ model: 1 }))).taskId;
  await parentsTurn.reached;
  const child = async (instruction: string, flags = {}) => {
    const { taskId } = await cockpit.as(parent).create(instruction, { notifyParent: true, ...flags });
    await cockpit.reportAfter(taskId, 0);
    return taskId;
  };
  const one = await child("one", { name: "One" });
  const asking = await child(steps({ ask: "make" }));
  await cockpit.task("approve", asking);
  await cockpit.reportAfter(asking, 2);
  await cockpit.as(parent).task("wait", await child("collected"), "--results");
  await child("silent", { notifyParent: false });
  await cockpit.killDaemon();
  parentsTurn.release("Waiting.");

  const woken = await cockpit.reportAfter(parent, 1);
  expect(woken.trigger).toBe("notice");
  const notices = woken.message.replace("echo: ", "").split("\n\n");
  expect(notices).toEqual([
    expect.stringContaining(`[Cockpit notice: result] Child task ${one} "One"`),
    expect.stringContaining(asking),
  ]);
  expect(notices.map((notice) => JSON.parse(notice.split("Its report: ")[1]).message)).toEqual([
    "echo: one",
    "allow_once",
  ]);

  // Closing a child that has stopped is no news, and a command's end is.
  await cockpit.task("complete", one);
  await cockpit.as(parent).task("create", { command: "echo built", notifyParent: true });
  const next = await cockpit.reportAfter(parent, 2);
  expect([next.message.includes(one), next.message]).toEqual([false, expect.stringContaining('"exitCode":0')]);
});

test("--notify-parent is refused where nobody would be woken", async ({ cockpit }) => {
  const given = { command: "true", notifyParent: true };
  expect((await cockpit.refusal("task", "create", given)).error).toContain("needs a parent");
  const shell = await cockpit.task("create", { command: "cat" });
  expect((await cockpit.as(shell.taskId).refusal("task", "create", given)).error).toContain("nothing wakes it");
});
