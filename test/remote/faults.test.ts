import { existsSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, kill, PNG } from "../kit/index.ts";
import { cliPath, writeFile } from "../kit/machine.ts";
import { lacksSsh, test } from "./far-machine.ts";

const host = "far";

/** The first bridge gets what `input` lets through, and its replies pass through `output`. Later ones are whole. */
async function hamperFirstBridge(cockpit, far, { input = "cat", output = "cat" }) {
  const once = `mkdir ${far.path("hampered")} 2>/dev/null || exec cockpit "$@"`;
  const cockpitPath = far.script("wrapper", `${once}\n${input} | cockpit "$@" | ${output}`);
  await cockpit.ok("hosts", "add", host, { cockpitPath });
}

test("a name that ssh could misread is refused before ssh is run", { tags: "quick" }, async ({ cockpit }) => {
  const ran = join(cockpit.work, "ran");
  writeFile(join(cockpit.machine.bin, "ssh"), `#!/bin/sh\ntouch ${ran}\n`, 0o755);
  for (const name of ["-oProxyCommand=true", "-v", "me@-v", "", "a b", "a;b", "$(id)"]) {
    expect(await cockpit.refusal("task", "list", { host: name })).toMatchObject({
      status: 1,
      code: "invalid_argument",
    });
  }
  expect(await cockpit.refusal("hosts", "add", "--", "evil", "-v")).toMatchObject({ code: "invalid_argument" });
  expect(await cockpit.refusal("hosts", "add", "../evil", "far")).toMatchObject({ code: "invalid_argument" });
  expect((await cockpit.refusal("daemon", "stop", { host })).error).toContain("--host is only for");
  expect((await cockpit.refusal("task", "list", { host, allHosts: true })).error).toContain("conflict");
  expect([existsSync(ran), existsSync(join(cockpit.home, "cockpit.db"))]).toEqual([false, false]);
  expect(readFileSync(cliPath, "utf8"), "the common path holds no ssh").not.toContain("ControlMaster");
});

describe.skipIf(lacksSsh)("through sshd", () => {
  test("a link cut during create makes one task", async ({ cockpit, far }) => {
    await hamperFirstBridge(cockpit, far, { output: "{ head -n 2; cat >/dev/null; }" });
    const creating = cockpit.create("Hello", { host, directory: far.cockpit.work, media: cockpit.file("a.png", PNG) });
    await expect.poll(() => far.cockpit.task("list")).toHaveLength(1);
    far.cutLinks();
    const { taskId, replayed } = await creating;
    expect(replayed).toBe(true);
    expect(await far.cockpit.task("list", { all: true })).toMatchObject([{ id: taskId }]);
    await far.cockpit.reportAfter(taskId, 0);
    expect(far.cockpit.prompts()).toEqual(["Hello"]);
  });

  test("a link cut during an upload sends it again, and leaves no part behind", async ({ cockpit, far }) => {
    await hamperFirstBridge(cockpit, far, { input: "{ head -c 1000000; cat >/dev/null; }" });
    const media = cockpit.file("notes.txt", "line\n".repeat(1_000_000));
    const creating = cockpit.create("Read", { host, directory: far.cockpit.work, media });
    await expect.poll(() => far.uploads()).toHaveLength(1);
    far.cutLinks();
    const { taskId } = await creating;
    expect(await far.cockpit.task("list", { all: true })).toMatchObject([{ id: taskId }]);
    expect((await far.cockpit.task("get", taskId)).media).toMatchObject([{ name: "notes.txt", size: 5_000_000 }]);
    await expect.poll(() => far.uploads()).toEqual([]);

    truncateSync(media, 513 * 1024 * 1024);
    expect((await cockpit.refusal("task", "send", taskId, { host, media })).error).toContain("512 MB");
  });

  test("the upload of a killed bridge is cleared by the next", async ({ cockpit, far }) => {
    await hamperFirstBridge(cockpit, far, { input: "{ head -c 1000000; cat >/dev/null; }" });
    const media = cockpit.file("notes.txt", "line\n".repeat(1_000_000));
    const creating = cockpit.create("Read", { host, directory: far.cockpit.work, media });
    await expect.poll(() => far.uploads()).toHaveLength(1);
    await kill(Number.parseInt(far.uploads()[0], 10));
    far.cutLinks();
    await creating;
    expect(far.uploads()).toEqual([]);
  });

  test("a link cut during a wait loses no report", async ({ cockpit, model, far }) => {
    const requests = far.path("requests");
    writeFileSync(requests, "");
    await hamperFirstBridge(cockpit, far, { input: `tee ${requests}` });
    const turn = model.holds();
    model.thenSays("Second.");
    const { taskId } = await far.cockpit.create("Work", { agentType: "claude" });
    await turn.reached;
    const waiting = cockpit.task("wait", taskId, { host });
    await expect.poll(() => readFileSync(requests, "utf8")).toContain('"since":0');

    far.isDown = true;
    far.cutLinks();
    turn.release("First.");
    await far.cockpit.reportAfter(taskId, 0);
    expect(await far.cockpit.ask(taskId, "More")).toMatchObject({ seq: 2, message: "Second." });
    far.isDown = false;
    expect(await waiting).toMatchObject({ timeout: false, report: { seq: 1, message: "First." } });
  });

  test("a run rides through the death of the far daemon", async ({ cockpit, model, far }) => {
    const turn = model.holds();
    const running = cockpit.run("Work", { host, agentType: "claude", directory: far.cockpit.work });
    await turn.reached;
    await far.cockpit.killDaemon();
    turn.release("Done.");
    expect(await running).toMatchObject({ report: { seq: 1, message: "Done." } });
  });

  test("a host that cannot serve exits 7 with the reason, and nothing runs here in its place", async ({
    cockpit,
    far,
  }) => {
    const reasonFor = async (name: string) => {
      const { status, code, error } = await cockpit.refusal("task", "create", { host: name, command: "true" });
      expect([status, code]).toEqual([7, "cockpit_unreachable"]);
      return error;
    };
    far.isDown = true;
    expect(await reasonFor(host)).toMatch(/Connection (closed|reset) by/);
    far.isDown = false;

    const knownHosts = readFileSync(far.path("known_hosts"));
    for (const known of ["", `far ${readFileSync(far.path("user-key.pub"))}`]) {
      writeFileSync(far.path("known_hosts"), known);
      expect(await reasonFor(host)).toContain("Host key verification failed");
      expect(readFileSync(far.path("known_hosts"), "utf8")).toBe(known);
    }
    writeFileSync(far.path("known_hosts"), knownHosts);

    await cockpit.ok("hosts", "add", "bare", host, { cockpitPath: far.path("absent") });
    expect(await reasonFor("bare")).toMatch(/Cockpit is not installed on bare.*--cockpit-path/);
    // A Cockpit from before the bridge refuses that command as this one refuses any other.
    await cockpit.ok("hosts", "add", "old", host, { cockpitPath: far.script("old", "exec cockpit no-bridge") });
    expect(await reasonFor("old")).toContain("The Cockpit on old is too old");
    expect([cockpit, far.cockpit].map(({ home }) => existsSync(join(home, "cockpit.db")))).toEqual([false, false]);
  });
});
