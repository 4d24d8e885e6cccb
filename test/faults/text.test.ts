/** @module-tag cli */
// Rows 13 to 15, 23 and 24: text that is large, foreign or hostile.
import { existsSync, readdirSync, readFileSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, PNG, steps, test } from "../kit/index.ts";
import { standInCommand, writeFile } from "../kit/machine.ts";

const MB = 1024 * 1024;
const AWKWARD = "日本語 🎉👩‍👩‍👧 \u2028\u2029 nul\0 end";

test("a 5 MB instruction and a 20 MB answer arrive whole", async ({ cockpit }) => {
  const stdin = `-${"あ".repeat((5 * MB) / 3)}\n`;
  const { taskId, report } = await cockpit.with({ stdin }).task("run", { stdin: true, agentType: "stand-in" });
  expect(report.message === `echo: ${stdin}`).toBe(true);
  const { message } = await cockpit.ask(taskId, steps({ big: 20 * MB }));
  expect(message === "x".repeat(20 * MB)).toBe(true);
});

test("a line over the limit fails its task and no other", async ({ cockpit }) => {
  const other = await cockpit.run("Hi");
  const { report } = await cockpit.run(steps({ big: 66 * MB }));
  expect(report).toMatchObject({ stopReason: "runtime_error", message: expect.stringContaining("limit of 64 MB") });
  expect(await cockpit.ask(other.taskId, "Alive?")).toMatchObject({ message: "echo: Alive?" });
});

test("a terminal that prints without end is bounded on disk, with or without a daemon", async ({ cockpit }) => {
  const { taskId } = await cockpit.task("create", { command: `yes ${"flood".repeat(20)}` });
  const folder = join(cockpit.home, "runs", `${taskId}-1`);
  const segments = () => (existsSync(folder) ? readdirSync(folder).filter((name) => name.startsWith("journal.")) : []);
  const written = () => Math.max(0, ...segments().map((name) => Number(name.slice(8))));
  await expect.poll(written).toBeGreaterThan(24 * MB);
  expect(segments().length).toBeLessThanOrEqual(18);
  await cockpit.killDaemon();
  await expect.poll(() => segments().length).toBeGreaterThanOrEqual(16);

  expect((await cockpit.run("Hi")).report.message).toBe("echo: Hi");
  expect(await cockpit.task("get", taskId, { maxLines: 3 })).toMatchObject({ status: "running", truncated: true });
  expect(segments().length).toBeLessThanOrEqual(18);
  await cockpit.task("complete", taskId);
  expect(statSync(join(cockpit.home, "cockpit.db")).size).toBeLessThan(8 * MB);
});

test.skipIf(process.platform !== "linux")(
  "a terminal's flood is not held in memory",
  { tags: "slow" },
  async ({ cockpit }) => {
    const { taskId } = await cockpit.task("run", {
      command: "read go; stty -opost; yes $(printf '%099d\\r' 0) | head -c 256M; read end",
    });
    const pids = [cockpit.daemonPid, cockpit.pidsOf(taskId).keeper];
    const peakOf = (pid) => Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))![1]) * 1024;
    const before = pids.map(peakOf);
    expect((await cockpit.ask(taskId, "go")).message).toContain("0000");
    for (const [index, pid] of pids.entries()) expect(peakOf(pid) - before[index]).toBeLessThan(192 * MB);
  },
);

test("text that is cut anywhere comes out unchanged", async ({ cockpit }) => {
  const { taskId, report } = await cockpit.run(steps({ trickle: AWKWARD }));
  expect(report.message).toBe(AWKWARD);
  expect((await cockpit.ask(taskId, steps({ bytewise: AWKWARD }))).message).toBe(AWKWARD);
});

test("awkward names survive in folders, diffs and media", async ({ cockpit }) => {
  const name = "-日本 語🎉\u2028.txt";
  cockpit.repository("-a リポ");
  const media = "-写真 🎉.png";
  cockpit.file(media, PNG);
  const { taskId } = await cockpit.run(steps({ write: [name, "こんにちは\u2028🎉\n"] }), {
    directory: "-a リポ",
    worktree: true,
    media,
  });
  expect(await cockpit.task("diff", taskId)).toMatchObject({
    files: [{ path: name }],
    diff: expect.stringContaining("+こんにちは\u2028🎉"),
  });
  expect((await cockpit.task("get", taskId)).media).toMatchObject([{ name: media }]);
});

test("shell syntax in an instruction, a name or a commit message stays text", async ({ cockpit }) => {
  const hostile = "$(touch pwned) `touch pwned` '\" <b> \x1b[2J";
  const directory = cockpit.repository();
  const { taskId, name, report, worktree } = await cockpit.run(hostile, { name: hostile, directory, worktree: true });
  expect([name, report.message]).toEqual([hostile, `echo: ${hostile}`]);
  writeFile(join(worktree.path, "new"), "");
  await cockpit.task("commit", taskId);
  expect(cockpit.git(worktree.path, "log", "-1", "--format=%s")).toBe(hostile);
  expect(readdirSync(cockpit.machine.root, { recursive: true }).join()).not.toContain("pwned");
});

test("a byte-order mark and CRLF in settings, worktree.json and instructions change nothing", async ({ cockpit }) => {
  const saved = (value) => `\ufeff${JSON.stringify(value, null, 2).replaceAll("\n", "\r\n")}\r\n`;
  const command = standInCommand;
  writeFile(join(cockpit.home, "settings.json"), saved({ defaultAgent: "mine", agents: { mine: { command } } }));
  const directory = cockpit.repository("repo", { ".cockpit/worktree.json": saved({ setup: "touch ready" }) });
  const instructionFile = cockpit.file("job.md", "\ufeffLine one\r\nLine two");
  const task = await cockpit.task("run", { instructionFile, directory, worktree: true });
  expect(task).toMatchObject({
    agentType: "mine",
    name: "Line one",
    report: { message: "echo: Line one\r\nLine two" },
  });
  expect(existsSync(join(task.directory, "ready"))).toBe(true);
});

test("input past a limit is refused by that limit's name", async ({ cockpit }) => {
  const sparse = (name, size) => {
    truncateSync(cockpit.file(name, PNG), size);
    return name;
  };
  const cases = [
    [{ instructionFile: "/dev/zero" }, "input_too_large", "10 MB"],
    [{ instructionFile: cockpit.file("utf16.md", Buffer.from("\ufeffHi", "utf16le")) }, "invalid_argument", "UTF-8"],
    [{ command: "x".repeat(101 * 1024), agentType: "terminal" }, "input_too_large", "100 KB"],
    [{ instruction: "Hi", name: "🎉".repeat(51) }, "invalid_argument", "50"],
    [{ instruction: "Hi", createKey: "k".repeat(129) }, "invalid_argument", "128"],
    [{ instruction: "Hi", media: Array(9).fill(sparse("a.png", 100)) }, "media_rejected", "8 files"],
    [{ instruction: "Hi", media: sparse("b.png", 512 * MB + 1) }, "media_rejected", "512 MB"],
    [{ instruction: "Hi", media: sparse("c.json", 25 * MB + 1) }, "media_rejected", "25 MB"],
    [{ instruction: "Hi", media: Array(3).fill(sparse("d.png", 400 * MB)) }, "media_rejected", "1 GB"],
  ] as const;
  for (const [flags, code, limit] of cases) {
    const refusal = await cockpit.refusal("task", "create", { agentType: "stand-in", ...flags } as never);
    expect(refusal).toMatchObject({ status: 1, code, error: expect.stringContaining(limit) });
  }
  expect(await cockpit.task("list", { all: true })).toEqual([]);
});

test("a message, a system prompt and a configuration file past their limits are refused by name", async ({
  cockpit,
}) => {
  const { taskId } = await cockpit.run("Hi");
  const padded = `{}${" ".repeat(MB)}`;
  const directory = cockpit.repository("repo", { ".cockpit/worktree.json": padded });
  const expectLimit = async (limit: string, ...words) =>
    expect(await cockpit.refusal(...words)).toMatchObject({ status: 1, error: expect.stringContaining(limit) });
  await expectLimit("10 MB", "task", "send", taskId, { textFile: "/dev/zero" });
  await expectLimit("100 KB", "system-prompt", "add", "long", { text: "x".repeat(101 * 1024) });
  await expectLimit("1 MB", "task", "create", { command: "true", directory, worktree: true });
  writeFile(join(cockpit.home, "settings.json"), padded);
  await expectLimit("1 MB", "task", "create", { instruction: "Hi" });
  expect(cockpit.prompts()).toEqual(["Hi"]);
});
