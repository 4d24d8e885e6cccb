// `task wait --results`, and brief answers.
import { buildManifest } from "../../src/contract/manifest.ts";
import { operations } from "../../src/contract/operations/index.ts";
import { expect, steps, test } from "../kit/index.ts";

test("one wait gives every child's result or decision, and no notice wakes the parent afterwards", {
  tags: "quick",
}, async ({ cockpit, model }) => {
  const parentsTurn = model.holds();
  const parent = (await cockpit.create(steps({ model: 1 }))).taskId;
  await parentsTurn.reached;
  const caller = cockpit.as(parent);
  const slowTurn = model.holds();
  const asking = (await caller.create(steps({ ask: "rm -r build" }))).taskId;
  const slow = (await caller.create(steps({ model: 1 }), { name: "Slow" })).taskId;
  const command = (await caller.task("run", { command: "echo built" })).taskId;
  await caller.task("complete", (await caller.task("run", { command: "false" })).taskId);
  const wait = (flags = {}) => caller.task("wait", { children: true, results: true, ...flags });

  await Promise.all([cockpit.reportAfter(asking, 0), slowTurn.reached]);
  expect(await wait({ timeout: 0 })).toMatchObject({
    reports: [{ taskId: asking }, { taskId: command }],
    unreported: [slow],
    timeout: true,
  });
  const waiting = wait();
  await cockpit.killDaemon();
  slowTurn.release("Done at last.");
  const first = await waiting;
  expect(first).toMatchObject({ unreported: [], timeout: false });
  expect(first.reports).toMatchObject([
    { taskId: asking, stopReason: "approval", turnRequests: [{ detail: "rm -r build" }] },
    { taskId: slow, name: "Slow", stopReason: "turn_ended", message: "Done at last." },
    { taskId: command, status: "completed", exitCode: 0, message: "built" },
  ]);
  expect(operations["task.wait"].output.parse(first)).toEqual(first);
  expect((await caller.exec("task", "wait", { children: true, results: true, check: true })).status).toBe(4);

  await caller.task("approve", asking);
  expect((await wait({ check: true })).reports[0]).toMatchObject({ seq: 3, message: "allow_once", turnRequests: [] });
  expect((await cockpit.task("queue", parent)).queue).toEqual([]);
});

test("--results takes the first result after --since, and otherwise the latest unless a turn is under way", async ({
  cockpit,
  model,
}) => {
  const { taskId } = await cockpit.run(steps({ ask: "make" }));
  const wait = (flags = {}) => cockpit.task("wait", taskId, { results: true, ...flags });
  // It was seen, and still needs its decision.
  expect((await wait({ since: 1 })).reports).toMatchObject([{ seq: 1, stopReason: "approval" }]);
  await cockpit.task("approve", taskId);
  await cockpit.ask(taskId, "two");
  expect((await wait({ since: 0 })).reports).toMatchObject([{ seq: 2, message: "allow_once" }]);
  expect((await wait()).reports).toMatchObject([{ seq: 3, message: "echo: two" }]);
  expect(await wait({ since: 3, timeout: 0 })).toEqual({ reports: [], unreported: [taskId], timeout: true });
  const turn = model.holds();
  await cockpit.task("send", taskId, { text: steps({ model: 1 }) });
  await turn.reached;
  expect(await wait({ timeout: 0 })).toMatchObject({ reports: [], timeout: true });

  for (const [caller, words, cause] of [
    [cockpit, ["--children"], "a command that a task runs"],
    [cockpit.as(taskId), ["--children"], "no open children"],
    [cockpit.as(taskId), [taskId, "--children"], "one or the other"],
    [cockpit, ["--results"], "ID is missing"],
  ] as const) {
    expect(await caller.refusal("task", "wait", ...words)).toMatchObject({
      code: "invalid_argument",
      error: expect.stringContaining(cause),
    });
  }
});

test("--brief keeps the state, the requests and the result", { tags: "quick" }, async ({ cockpit }) => {
  const run = await cockpit.run("Hi", { brief: true, name: "Greet", verify: "true" });
  const { taskId } = run;
  const state = { id: taskId, name: "Greet", status: "waiting_confirmation", stopReason: "turn_ended", seq: 1 };
  const verification = expect.objectContaining({ status: "passed" });
  const report = { seq: 1, stopReason: "turn_ended", message: "echo: Hi", verification };
  expect(run).toEqual({ ...state, taskId, report });
  expect(await cockpit.task("get", taskId, "--brief")).toEqual({ ...state, latestReport: report });
  expect(await cockpit.task("list", "--brief")).toEqual([state]);
  expect((await cockpit.task("wait", taskId, "--results", "--brief")).reports).toEqual([
    { ...report, taskId, name: "Greet", status: "waiting_confirmation" },
  ]);

  const asked = await cockpit.exec("task", "send", taskId, "--wait", "--brief", "--check", {
    text: steps({ ask: "make" }),
  });
  expect(asked.status).toBe(4);
  expect(asked.reply.data).toMatchObject({ messageId: expect.any(String), turnRequests: [{ detail: "make" }] });
  expect(await cockpit.task("run", { command: "true", brief: true, check: true })).toMatchObject({ exitCode: 0 });
});

test("a brief answer shows a spent budget, which --check refuses", async ({ cockpit }) => {
  const { taskId } = await cockpit.create(steps({ hang: 1 }), { maxMinutes: 0.005 });
  const { status, reply } = await cockpit.exec("task", "wait", taskId, "--results", "--brief", "--check");
  expect([status, reply.data.reports]).toMatchObject([4, [{ budgetReached: "minutes" }]]);
  expect(await cockpit.task("get", taskId, "--brief")).toMatchObject({
    budgetReached: "minutes",
    latestReport: { budgetReached: "minutes" },
  });
});

test("the commands that answer with tasks take --brief, and no others", { tags: "quick" }, () => {
  const brief = buildManifest().flatMap(({ name, briefFields }) => (briefFields ? name : []));
  const verbs = ["create", "run", "list", "get", "wait", "approve", "import", "lookup", "pr", "budget", "remove"];
  expect(brief).toEqual(expect.arrayContaining(verbs.map((verb) => `task.${verb}`)));
  for (const name of ["task.diff", "task.logs", "task.attach", "project.list"]) expect(brief).not.toContain(name);
});
