// The daemon's log.
import { expect, test } from "../kit/index.ts";
import { sourceOfLoggedError } from "../kit/logged-error.ts";

test("a stack trace names source lines", { tags: "quick" }, async ({ cockpit }) => {
  expect(await sourceOfLoggedError(cockpit)).toContain('new CockpitError("port_unavailable"');
  expect(cockpit.log).not.toContain("daemon.cjs");
});

test("the source map of another build is not used", async ({ cockpit }) => {
  const upgraded = cockpit.rebuilt(["daemon.map"], (map) => map.replace(/"builtAt":\d+/, '"builtAt":9e12'));
  expect(await sourceOfLoggedError(upgraded)).toBeUndefined();
  expect(cockpit.log).toMatch(/at .*daemon\.cjs:\d+/);
});

test("starts, recoveries and stops are recorded, and are no errors", async ({ cockpit }) => {
  const { taskId } = await cockpit.run("Hi");
  await cockpit.killDaemon();
  await cockpit.ok("daemon", "start");
  await cockpit.stop();
  expect(cockpit.log).toMatch(
    new RegExp(`info Starting.*info Starting.*info Recovering.*${taskId}.*info Stopping`, "s"),
  );
  expect(cockpit.loggedErrors).toEqual([]);
});

test("a malformed frame is recorded without its contents, and a flood of them only at first", async ({ cockpit }) => {
  const frame = JSON.stringify({ type: "assistant", message: "a secret" });
  cockpit.configure({ "agents.claude.command": ["sh", "-c", `yes '${frame}' | head -100; exit 9`, "sh"] });
  expect((await cockpit.run("Hi", { agentType: "claude" })).report.message).toContain("status 9");
  expect(cockpit.log.match(/info Dropped a frame of run .*invalid message/g)).toHaveLength(20);
  expect(cockpit.log).not.toContain("a secret");
});
