// The released daemon itself, built from the project's history, hands its running work to this one.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeAll } from "vitest";
import { describe, expect, steps, test } from "../kit/index.ts";
import { repositoryRoot } from "../kit/machine.ts";

const RELEASE = "f390729";
const lacksHistory = spawnSync("git", ["cat-file", "-e", RELEASE], { cwd: repositoryRoot }).status !== 0;

describe.skipIf(lacksHistory)("after the release", () => {
  let program: string;

  beforeAll(() => {
    const folder = mkdtempSync(join(tmpdir(), "cockpit-release-"));
    const input = execFileSync("git", ["archive", RELEASE], { cwd: repositoryRoot, maxBuffer: Infinity });
    execFileSync("tar", ["-x"], { cwd: folder, input });
    symlinkSync(join(repositoryRoot, "node_modules"), join(folder, "node_modules"));
    execFileSync(process.execPath, ["scripts/build.mjs"], { cwd: folder, stdio: "pipe" });
    program = join(folder, "dist", "cockpit.cjs");
    return () => rmSync(folder, { recursive: true });
  }, 180_000);

  test.for(["claude", "codex", "grok"])("a turn of %s ends properly", async (agentType, { cockpit, model }) => {
    const released = cockpit.with({ program });
    model.says("Lychee noted.").runs("echo 1 > first").runs("echo 2 > second");
    const { taskId } = await released.run("Remember lychee", { agentType });
    expect((await released.ask(taskId, "Build")).stopReason).toBe("approval");
    const { agent } = cockpit.pidsOf(taskId);
    await released.killDaemon();

    model.says("Both built.").says("It was lychee.");
    const report = await cockpit.approveUntilEnd(taskId, await cockpit.reportAfter(taskId, 1));
    expect(report).toMatchObject({ seq: 4, stopReason: "turn_ended", message: "Both built." });
    expect(["first", "second"].map((name) => existsSync(join(cockpit.work, name)))).toEqual([true, true]);
    expect((await cockpit.ask(taskId, "Which fruit?")).message).toBe("It was lychee.");
    expect(cockpit.pidsOf(taskId).agent).toBe(agent);
    const { conversation, usage } = await cockpit.task("get", taskId);
    expect(conversation.filter(({ data }) => data.status === "running")).toEqual([]);
    expect(usage).toMatchObject({ inputTokens: 500, outputTokens: 50 });
    expect((await cockpit.ok("search", "lychee", "noted")).hits).toMatchObject([{ taskId }]);
    expect(cockpit.loggedErrors).toEqual([]);
  });

  test("a half-written answer is finished, as one item", async ({ cockpit, model }) => {
    const released = cockpit.with({ program });
    const finish = model.saysHalf("Pomegranate");
    const { taskId } = await released.create("Hi", { agentType: "claude" });
    await expect.poll(async () => (await released.items(taskId)).at(-1).text).toBe("Pomegr");
    await released.killDaemon();
    finish();
    expect((await cockpit.reportAfter(taskId, 0)).message).toBe("Pomegranate");
    expect(await cockpit.items(taskId)).toMatchObject([{ text: "Hi" }, { kind: "message", text: "Pomegranate" }]);
    await expect.poll(async () => (await cockpit.ok("search", "pomegranate")).hits).toHaveLength(1);
  });

  test("its backup is restored, and its task shows a diff and gains checkpoints", async ({ cockpit }) => {
    const released = cockpit.with({ program });
    const directory = cockpit.repository();
    const { taskId } = await released.run(steps({ write: ["one.txt", "1"] }), { directory });
    const backup = join(cockpit.machine.root, "backup");
    await released.ok("backup", backup);
    await released.stop();

    const restored = cockpit.with({ env: { COCKPIT_HOME: backup } });
    await restored.task("resume", taskId);
    await restored.ask(taskId, steps({ write: ["two.txt", "2"] }));
    const pathsIn = async (flags) => (await restored.task("diff", taskId, flags)).files.map(({ path }) => path);
    expect([await pathsIn({}), await pathsIn({ turn: 2 })]).toEqual([["one.txt", "two.txt"], ["two.txt"]]);
    await restored.stop();
  });
});
