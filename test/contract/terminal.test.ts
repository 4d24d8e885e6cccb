import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, isAlive, test } from "../kit/index.ts";

test("a command runs in a real PTY, and all of its end is reported", { tags: "quick" }, async ({ cockpit }) => {
  const command =
    "test -t 0 && printf '\\033[31mred\\033[0m\\n'; seq 1 3000; printf '10%%\\r100%%\\n'; printf '%0300d' 7";
  const { status, reply } = await cockpit.exec("task", "run", { command, check: true });
  expect([status, reply.data]).toMatchObject([
    0,
    { status: "completed", exitCode: 0, agentType: "terminal", uiMode: "terminal" },
  ]);
  expect(reply.data.report.message.endsWith(`2999\n3000\n100%\n${"7".padStart(300, "0")}`)).toBe(true);
  expect((await cockpit.task("get", reply.data.taskId, { maxLines: 4000 })).terminalOutput).toMatch(/^red\n1\n2\n/);
});

test("the last output of a command that exits at once is never lost", async ({ cockpit }) => {
  const tasks = await Promise.all([...Array(8)].map(() => cockpit.task("run", { command: "seq 1 30000" })));
  expect(tasks.map(({ report }) => report.message.split("\n").at(-1))).toEqual(Array(8).fill("30000"));
});

test("a failed command is an error, and resume gives a shell without running it again", async ({ cockpit }) => {
  const failed = await cockpit.task("run", { command: "echo ran >> log; echo oops; exit 3", directory: "." });
  expect(failed).toMatchObject({
    status: "error",
    exitCode: 3,
    startFailed: false,
    needsResume: true,
    report: { message: "oops" },
  });
  await cockpit.task("resume", failed.taskId);
  expect(await cockpit.reportAfter(failed.taskId, 1)).toMatchObject({ stopReason: "terminal_prompt" });
  expect((await cockpit.ask(failed.taskId, "sleep 0.3; echo $((6 * 7))")).message).toContain("\n42\n");
  expect(readFileSync(join(cockpit.work, "log"), "utf8")).toBe("ran\n");
});

test("silence is no prompt, even after text that looks like one", async ({ cockpit }) => {
  const command =
    "printf 'Continue? '; sleep 1.5 | cat; echo now; read answer; echo got [$answer]; node -e 'process.stdin.once(`data`, () => process.exit())'";
  const { taskId, report } = await cockpit.task("run", { command });
  expect(report).toMatchObject({ seq: 1, stopReason: "terminal_prompt", message: "Continue? now" });
  await cockpit.killDaemon();
  expect(await cockpit.ask(taskId, "-yes")).toMatchObject({
    seq: 2,
    stopReason: "terminal_prompt",
    message: "Continue? now\n-yes\ngot [-yes]",
  });
  expect((await cockpit.task("send", taskId, { wait: true })).report).toMatchObject({ status: "completed" });
});

test("a shell is given its instruction at its first prompt, and has no turn commands", { tags: "quick" }, async ({
  cockpit,
}) => {
  const { taskId, report } = await cockpit.task("run", {
    agentType: "terminal",
    instruction: "echo $((1 + 1))\necho $((2 + 2))",
  });
  expect(report.message).toMatch(/^2$.*^4$/ms);
  for (const words of [
    ["approve"],
    ["deny"],
    ["cancel"],
    ["compact"],
    ["clear"],
    ["approval-mode"],
    ["reconnect"],
    ["model"],
  ]) {
    expect(await cockpit.refusal("task", ...words, taskId)).toMatchObject({ status: 1, code: "unsupported" });
  }
  await cockpit.task("complete", taskId);
  expect((await cockpit.task("get", taskId)).terminalOutput).toMatch(/^4$/m);
});

test("what a successful command leaves running lasts until complete", async ({ cockpit }) => {
  const { taskId, report } = await cockpit.task("run", {
    command: "trap '' HUP; sleep 1000 >/dev/null 2>&1 & echo $!",
  });
  expect(isAlive(Number(report.message))).toBe(true);
  expect(await cockpit.task("complete", taskId)).toMatchObject({ latestReportSeq: 1 });
  expect(isAlive(Number(report.message))).toBe(false);
});

test("a long text is typed whole into a program that echoes it", async ({ cockpit }) => {
  const { taskId } = await cockpit.task("run", { command: "head -n 20000 | wc -l" });
  const typed = await cockpit.with({ stdin: "0123456789\n".repeat(20000) }).task("send", taskId, { stdin: true });
  await expect
    .poll(async () => (await cockpit.task("get", typed.taskId, { maxLines: 1 })).terminalOutput)
    .toMatch(/20000$/);
});
