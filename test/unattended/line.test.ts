// The bound on running turns, and the limits on families.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { startFleet, statusesOf } from "../automation/kit.ts";
import { expect, steps, test } from "../kit/index.ts";

const HELD = steps({ model: true });
const positions = (cockpit, ids: string[]) =>
  Promise.all(ids.map(async (id) => (await cockpit.task("get", id)).queuePosition));
const runChild = (instruction: string) =>
  `cockpit task run --agent-type stand-in --instruction '${instruction}' | grep -o 'echo: [a-z]*'`;

test("turns wait in order with no process, through a bump, a cancel and a crash", { tags: "quick" }, async ({
  cockpit,
  model,
}) => {
  cockpit.configure({ "limits.runningTurns": 1 });
  const held = model.holds();
  const first = await cockpit.create(HELD);
  const waiting = [];
  for (const name of ["second", "third", "fourth"]) waiting.push(await cockpit.create(name));
  expect(waiting).toMatchObject([1, 2, 3].map((queuePosition) => ({ status: "running", queuePosition })));
  const [second, third, fourth] = waiting.map(({ taskId }) => taskId);
  await held.reached;
  expect(readdirSync(join(cockpit.home, "runs"))).toEqual([`${first.taskId}-1`]);

  expect(await cockpit.task("bump", fourth)).toMatchObject({ queuePosition: 1 });
  expect(await cockpit.refusal("task", "bump", first.taskId)).toMatchObject({ code: "invalid_task_state" });
  await cockpit.task("cancel", second);
  await cockpit.killDaemon();
  expect(await positions(cockpit, [first.taskId, second, third, fourth])).toEqual([null, null, 2, 1]);

  await cockpit.task("send", first.taskId, { text: "again" });
  held.release("Done");
  await cockpit.reportAfter(first.taskId, 1);
  expect(cockpit.prompts()).toEqual([HELD, "fourth", "third", "again"]);

  await cockpit.stop();
  expect((await cockpit.ok("recover")).cutOff).toEqual([]);
  await cockpit.task("resume", second);
  expect(await cockpit.ask(second, "after all")).toMatchObject({ message: "echo: after all" });
});

test("an approval gives its place away and goes on past the bound, which a setting lifts", async ({
  cockpit,
  model,
}) => {
  cockpit.configure({ "limits.runningTurns": 1 });
  const asking = await cockpit.run(steps({ ask: "make" }));
  const held = model.holds();
  expect(await cockpit.create(HELD)).toMatchObject({ queuePosition: null });
  const last = await cockpit.create("last");
  await cockpit.task("approve", asking.taskId);
  expect(await cockpit.reportAfter(asking.taskId, 1)).toMatchObject({ message: "allow_once" });
  expect(await cockpit.task("run", { command: "true" })).toMatchObject({ exitCode: 0 });
  await held.reached;
  expect(await positions(cockpit, [last.taskId])).toEqual([1]);
  await cockpit.ok("settings", "set", "limits.runningTurns", "2");
  expect(await cockpit.reportAfter(last.taskId, 0)).toMatchObject({ message: "echo: last" });
});

test("with one place, a task can wait for its child, for another's task and for a Fleet", async ({ cockpit }) => {
  cockpit.configure({ "limits.runningTurns": 1 });
  cockpit.file("../cockpit/fleets/one.yaml", "version: 1\nnodes: {only: {agent: stand-in, prompt: node}}");
  const fleet = `cockpit fleet wait $(cockpit fleet run one | grep -o '"runId":"[^"]*' | cut -d'"' -f4) | grep -o completed`;
  const stranger = runChild("stranger").replace("run", "run --top-level");
  const { report } = await cockpit.run(steps({ shell: runChild("child") }, { shell: stranger }, { shell: fleet }));
  expect(report.message).toMatch(/^echo: child\necho: stranger\ncompleted/);
});

test("a family is bounded in depth and size, and is cancelled and completed as one", async ({ cockpit }) => {
  cockpit.configure({ "limits.depth": 2, "limits.openDescendants": 3 });
  const hang = steps({ hang: true });
  const { taskId: top } = await cockpit.run("idle");
  const { taskId: child } = await cockpit.create(hang, { parentTaskId: top });
  const { taskId: grandchild } = await cockpit.create(hang, { parentTaskId: child });
  const create = ["task", "create", { instruction: "more", agentType: "stand-in" }] as const;
  expect(await cockpit.as(grandchild).refusal(...create)).toMatchObject({
    code: "limit_reached",
    error: expect.stringContaining("limits.depth"),
  });
  const racing = await Promise.all([top, child].map((id) => cockpit.as(id).exec(...create)));
  expect(racing.map(({ reply }) => reply.code).sort()).toEqual(["limit_reached", undefined]);
  const extra = racing.find(({ reply }) => reply.ok)!.reply.data.taskId;
  await cockpit.task("complete", extra);

  expect(await cockpit.task("cancel", top, "--recursive")).toMatchObject({ cancelledTaskIds: [child, grandchild] });
  expect(await cockpit.reportAfter(grandchild, 0)).toMatchObject({ cancelled: true });
  expect(await cockpit.refusal("task", "cancel", top, "--recursive")).toMatchObject({ code: "no_turn_in_flight" });
  expect(await cockpit.task("complete", top, "--recursive")).toMatchObject({
    completedTaskIds: [top, child, grandchild],
  });
  expect(await cockpit.task("list")).toEqual([]);
});

test("an isolated node that waits for a person gives up its slot, and a shared one does not", async ({ cockpit }) => {
  const directory = cockpit.repository();
  const asks = steps({ ask: "make" });
  const nodes = { apart: { prompt: asks, workspace: "isolated" }, shared: { prompt: asks }, last: { prompt: "last" } };
  const runId = await startFleet(cockpit, nodes, { max_parallel: 1 }, { directory });
  const untilRun = async (holds) => {
    for (let since = 0; ; ) {
      const { run, latestSeq } = await cockpit.ok("fleet", "wait", runId, { since, progress: true });
      if (holds(run)) return run;
      since = latestSeq;
    }
  };
  const run = await untilRun(({ nodes }) => nodes[1].waitingFor);
  expect(statusesOf(run)).toEqual({ apart: "running", shared: "running", last: "pending" });
  await cockpit.task("approve", run.nodes[1].taskId);
  const later = await untilRun(({ nodes }) => nodes[2].status === "completed");
  expect(later.nodes[0]).toMatchObject({ waitingFor: "approval" });
});
