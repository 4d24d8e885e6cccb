// What a person sees, in a real terminal.
import { expect, steps, test } from "../kit/index.ts";
import { openTerminal } from "../kit/terminal.ts";

test("run streams the turn, takes an approval and an answer in place, and shows the next command", async ({
  cockpit,
  model,
}) => {
  model.runs("touch built.txt").asks("Where to?", ["staging", "production"]).thenSays("Deployed.");
  const terminal = await openTerminal(cockpit, ["task", "run", "--instruction", "Deploy", "--agent-type", "claude"]);
  await terminal.shows("Allow?");
  expect(terminal.text()).toMatch(/add\s+--directory \..*Approval needed.*touch built\.txt/s);
  terminal.type("y\r");
  await terminal.shows("(number):");
  terminal.type("2\r");
  expect(await terminal.exited).toBe(0);
  expect(terminal.text()).toMatch(/Where to\? production.*Deployed\..*ended, not verified.*Next: cockpit send/s);
});

test("a plan is revised in place, and the live turn says how each command went", async ({ cockpit, model }) => {
  model.says("1. Dig").says("1. Dig deeper").runs("ls no-such-spade").runs("expr 6000 + 42").thenSays("Dug.");
  const terminal = await openTerminal(cockpit, "task run --instruction Garden --agent-type claude --plan".split(" "));
  await terminal.shows("Carry it out?");
  terminal.type("r\r");
  await terminal.shows("instead?");
  terminal.type("Not deep enough\r");
  await expect.poll(terminal.text).toMatch(/Dig deeper.*Carry it out\?/s);
  terminal.type("y\r");
  expect(await terminal.exited).toBe(0);
  expect(terminal.text()).toMatch(/no-such-spade.*failed, exit code 2.*No such file.*expr 6000 \+ 42\s+✓\s+Dug\./s);
});

test("an approval that is decided elsewhere ends the prompt", { tags: "quick" }, async ({ cockpit }) => {
  const { taskId } = await cockpit.run(steps({ ask: "make" }));
  const terminal = await openTerminal(cockpit, ["task", "wait", taskId]);
  await terminal.shows("Allow?");
  await cockpit.task("deny", taskId);
  expect(await terminal.exited).toBe(0);
  expect(terminal.text()).toContain("reject_once");
});

test("a command's lines show as they come, and Ctrl-C leaves it running", async ({ cockpit }) => {
  const terminal = await openTerminal(cockpit, ["task", "run", "--command", "echo one; echo two; sleep 1000"]);
  await terminal.shows("\none\ntwo");
  terminal.type("\x03");
  expect(await terminal.exited).toBe(130);
  expect(await cockpit.task("list")).toMatchObject([{ status: "running" }]);
});

test("an agent's escape sequences never reach the terminal, and NO_COLOR leaves none at all", async ({ cockpit }) => {
  const hostile = "\x1b]0;title\x07\x1b[2J\x9b31m\rsafe";
  const { taskId } = await cockpit.run(hostile, { name: hostile });
  await cockpit.ask(taskId, steps({ ask: `ls${hostile}` }));
  for (const words of [["list"], ["get", taskId], ["logs", taskId], ["wait", taskId, "--since", "0"]]) {
    const terminal = await openTerminal(cockpit.with({ env: { NO_COLOR: "1" } }), ["task", ...words]);
    await terminal.exited;
    expect(terminal.text()).toContain("safe");
    expect(terminal.raw()).not.toMatch(/[^\P{Cc}\r\n]|\r(?!\n)/u);
  }
});

test("an approval spells out every invisible character", async ({ cockpit }) => {
  const { taskId } = await cockpit.run(steps({ ask: "rm a\u200fb\u200bc\u00add" }));
  await (await openTerminal(cockpit, ["task", "wait", taskId])).shows("rm a\\u200fb\\u200bc\\u00add");
});

test("--json, or being a task, gives JSON at a terminal", async ({ cockpit }) => {
  for (const [caller, flags] of [
    [cockpit, ["--json"]],
    [cockpit.as("feedbeef"), []],
  ] as const) {
    const terminal = await openTerminal(caller, ["task", "list", ...flags]);
    await terminal.exited;
    expect(JSON.parse(terminal.text())).toMatchObject({ ok: true, data: [] });
  }
});

test("attach shows the screen, types, resizes and detaches", async ({ cockpit }) => {
  const { taskId } = await cockpit.task("run", { agentType: "terminal", instruction: "echo $((6 * 7))" });
  const terminal = await openTerminal(cockpit, ["task", "attach", taskId]);
  await terminal.shows("42");
  await cockpit.killDaemon();
  terminal.type("stty size\r");
  await terminal.shows("30 100");
  terminal.type("\x1d");
  expect(await terminal.exited).toBe(0);
  expect((await cockpit.task("get", taskId)).terminalOutput).toContain("30 100");
});

test("logs --follow prints each piece once, until the task is completed", async ({ cockpit }) => {
  const { taskId } = await cockpit.run("one");
  const following = cockpit.exec("task", "logs", taskId, { follow: true });
  await cockpit.ask(taskId, "two");
  await cockpit.task("complete", taskId);
  const answers = (await following).stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line).data);
  expect(answers.flatMap(({ conversation }) => conversation.map(({ text }) => text))).toEqual([
    "one",
    "echo: one",
    "two",
    "echo: two",
  ]);
});
