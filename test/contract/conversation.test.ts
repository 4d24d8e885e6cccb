// Compacting, clearing, forking and parking, for ACP agents.
import { expect, isAlive, steps, test, untilEnded } from "../kit/index.ts";

const lastContext = (cockpit) => JSON.stringify(cockpit.standInLog("session/prompt").at(-1).params.prompt.slice(0, -1));

test("an agent with no compaction of its own starts a new session from its summary", { tags: "quick" }, async ({
  cockpit,
}) => {
  const { taskId } = await cockpit.run("Remember lychee");
  await cockpit.task("compact", taskId);
  await cockpit.reportAfter(taskId, 1);
  await cockpit.ask(taskId, "Go on");
  expect(lastContext(cockpit)).toContain("echo: Summarise");
  expect(lastContext(cockpit)).not.toContain("lychee");
  expect(cockpit.standInLog("session/new")).toHaveLength(2);
});

test("clear needs --confirm and a quiet task, and drops the conversation and instruction", async ({ cockpit }) => {
  const { taskId } = await cockpit.run(steps({ ask: "make" }));
  expect(await cockpit.refusal("task", "clear", taskId)).toMatchObject({ status: 1, code: "invalid_argument" });
  for (const words of [
    ["clear", taskId, "--confirm"],
    ["compact", taskId],
  ]) {
    expect(await cockpit.refusal("task", ...words)).toMatchObject({ status: 3, code: "task_turn_in_flight" });
  }
  await cockpit.task("cancel", taskId);
  await cockpit.task("clear", taskId, { confirm: true });
  expect(await cockpit.task("get", taskId)).toMatchObject({
    instruction: "",
    conversation: [],
    latestReportSeq: 3,
    readyForNextPrompt: true,
  });
});

test("a fork, and an agent that cannot load a session, are handed the conversation", async ({ cockpit }) => {
  cockpit.standInWith("--forgetful");
  const { taskId } = await cockpit.run("Remember lychee");
  await cockpit.run("Branch off", { forkFrom: taskId });
  expect(lastContext(cockpit)).toContain("echo: Remember lychee");
  await cockpit.ask(taskId, "Same process");
  expect(lastContext(cockpit)).toBe("[]");
  await cockpit.stop();
  await cockpit.task("resume", taskId);
  await cockpit.ask(taskId, "Go on");
  expect(lastContext(cockpit)).toContain("echo: Same process");
  await cockpit.task("resume", taskId, { freshSession: true });
  await cockpit.ask(taskId, "Anew");
  expect(lastContext(cockpit)).not.toContain("lychee");
});

test("goals are offered only where the agent lists them", async ({ cockpit }) => {
  const plain = await cockpit.run("Hi");
  expect(await cockpit.refusal("task", "goal", "start", plain.taskId, { objective: "Win" })).toMatchObject({
    status: 1,
    code: "unsupported",
  });
  expect(await cockpit.refusal("task", "send", plain.taskId, { text: "Hi", steer: true })).toMatchObject({
    code: "unsupported",
  });
  cockpit.standInWith("--goals");
  const { taskId } = await cockpit.run("Hi");
  await cockpit.task("goal", "start", taskId, { objective: "Win" });
  expect((await cockpit.reportAfter(taskId, 1)).message).toBe("echo: /goal Win");
});

test("parking frees the processes and changes no field, and spares background work", { tags: "quick" }, async ({
  cockpit,
}) => {
  const server = await cockpit.run(steps({ shell: "sleep 1000 >/dev/null 2>&1 & echo $!" }));
  const { taskId } = await cockpit.run("Hi");
  const before = await cockpit.task("get", taskId);
  const { agent, keeper } = cockpit.pidsOf(taskId);
  await cockpit.ok("settings", "set", "idle.parkAfterSeconds", "0.01");
  await Promise.all([agent, keeper].map(untilEnded));
  expect(await cockpit.task("get", taskId)).toEqual(before);
  expect(await cockpit.task("send", taskId, { text: "Wake", wait: true })).toMatchObject({
    queued: false,
    report: { seq: 2, message: "echo: Wake" },
  });
  expect(isAlive(Number(server.report.message))).toBe(true);
});

test("a goal after a summary carries that summary", async ({ cockpit }) => {
  cockpit.standInWith("--goals");
  const { taskId } = await cockpit.run("Hi");
  await cockpit.task("compact", taskId);
  await cockpit.reportAfter(taskId, 1);
  await cockpit.task("goal", "start", taskId, { objective: "Win" });
  expect((await cockpit.reportAfter(taskId, 2)).message).toContain("echo: Summarise");
});

test("a switch to an agent that cannot start can be taken back", async ({ cockpit }) => {
  await cockpit.ok("agents", "add", "broken", "--", "false");
  const { taskId } = await cockpit.run("Remember lychee");
  await cockpit.task("agent", taskId, "broken");
  expect((await cockpit.ask(taskId, "Go on")).stopReason).toBe("runtime_error");
  await cockpit.task("agent", taskId, "stand-in");
  await cockpit.task("resume", taskId);
  expect((await cockpit.reportAfter(taskId, 3)).message).toBe("echo: Go on");
  expect(lastContext(cockpit)).toContain("lychee");
});

test("an instruction that never reached its agent is sent when the completed task is resumed", async ({ cockpit }) => {
  cockpit.standInWith("--signed-out");
  const { taskId } = await cockpit.run("The job");
  await cockpit.task("complete", taskId);
  cockpit.standInWith();
  await cockpit.task("resume", taskId);
  expect((await cockpit.reportAfter(taskId, 3)).message).toBe("echo: The job");
});
