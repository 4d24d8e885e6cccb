/** @module-tag cli */
// Row 3: the daemon dies at any point of a changing command.
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { expect, steps, test } from "../kit/index.ts";

const KILL_DAEMON = `kill -9 $(grep -o '"pid":[0-9]*' "$COCKPIT_HOME/cli-runtime.json" | cut -d: -f2)\n`;

/** Stands in the daemon's place for one request, and kills the daemon at the chosen point of it. */
async function interceptNext(cockpit, point: "beforeRequest" | "beforeReply" | number) {
  await cockpit.ok("daemon", "start");
  const path = join(cockpit.home, "daemon.sock");
  renameSync(path, `${path}.real`);
  const proxy = createServer(async (client) => {
    proxy.close();
    const [request] = await once(client, "data");
    const daemon = connect(`${path}.real`).on("error", () => {});
    if (point !== "beforeRequest") daemon.write(request);
    if (point === "beforeReply") await once(daemon, "data");
    if (typeof point === "number") await delay(point);
    await cockpit.killDaemon();
    rmSync(`${path}.real`);
    client.destroy();
  });
  await once(proxy.listen(path), "listening");
}

// The numbers are milliseconds into the request: not waits for anything, but a spread of moments to die at.
test.for(["beforeRequest", "beforeReply", 2, 8, 20, 50] as const)(
  "create, approve and send each happen once when the daemon dies at %s",
  async (point, { cockpit }) => {
    await interceptNext(cockpit, point);
    const first = steps({ ask: "make" });
    const { taskId, replayed } = await cockpit.create(first, { directory: undefined });
    if (typeof point === "string") expect(replayed).toBe(point === "beforeReply" || undefined);
    await cockpit.reportAfter(taskId, 0);

    await interceptNext(cockpit, point);
    await cockpit.task("approve", taskId);
    await interceptNext(cockpit, point);
    expect(await cockpit.ask(taskId, "second")).toMatchObject({ seq: 3, message: "echo: second" });

    expect(await cockpit.task("list", { all: true })).toHaveLength(1);
    expect(cockpit.prompts()).toEqual([first, "second"]);
    expect(cockpit.standInLog().filter(({ result }) => result)).toHaveLength(1);
    expect(readdirSync(cockpit.machine.temporary)).toEqual([`cockpit-${taskId}`]);
  },
);

test("a worktree that a dying daemon had begun is undone, and the create is made once", async ({ cockpit }) => {
  const directory = cockpit.repository();
  const hook = `#!/bin/sh\nrm "$0"\n${KILL_DAEMON}`;
  const hookPath = cockpit.file("repo/.git/hooks/post-checkout", hook, 0o755);
  const { taskId } = await cockpit.run("Hi", { directory, worktree: true });
  expect(existsSync(hookPath)).toBe(false);
  expect(readdirSync(join(cockpit.home, "worktrees"))).toEqual([taskId]);
  expect(cockpit.git(directory, "branch", "--format=%(refname:short)")).toBe(`cockpit/${taskId}\nmain`);
});

test("with no daemon to ask again, a cut-off command says that its outcome is unknown", { tags: "slow" }, async ({
  cockpit,
}) => {
  const { taskId } = await cockpit.run("Hi");
  const cautious = cockpit.with({ env: { COCKPIT_AUTOSTART: "0" } });
  await cockpit.killDaemon();
  rmSync(join(cockpit.home, "daemon.sock"));
  const cutter = createServer((client) => client.once("data", () => client.destroy()));
  await once(cutter.listen(join(cockpit.home, "daemon.sock")), "listening");
  const [create, send] = await Promise.all([
    cautious.refusal("task", "create", { instruction: "Hi", createKey: "my-key" }),
    cautious.refusal("task", "send", taskId, { text: "Hi" }),
  ]);
  cutter.close();
  expect(create).toMatchObject({
    status: 7,
    code: "task_create_outcome_unknown",
    error: expect.stringContaining("my-key"),
  });
  expect(send).toMatchObject({ status: 7, code: "outcome_unknown" });
});

test("a create that every daemon dies of says that no task was made, and none was", async ({ cockpit }) => {
  const directory = cockpit.repository();
  cockpit.file("repo/.git/hooks/post-checkout", `#!/bin/sh\necho >> ${cockpit.work}/tries\n${KILL_DAEMON}`, 0o755);
  const flags = { instruction: "Hi", agentType: "stand-in", directory, worktree: true };
  expect(await cockpit.refusal("task", "create", flags)).toMatchObject({ status: 1, code: "task_create_interrupted" });
  expect(readFileSync(join(cockpit.work, "tries"), "utf8")).toBe("\n".repeat(3));
  expect([await cockpit.task("list", { all: true }), cockpit.standInLog()]).toEqual([[], []]);
  expect(readdirSync(join(cockpit.home, "worktrees"))).toEqual([]);
  expect(cockpit.git(directory, "branch", "--format=%(refname:short)")).toBe("main");
});
