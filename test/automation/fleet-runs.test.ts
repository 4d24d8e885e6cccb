import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { expect, runProcessesOf, steps, test } from "../kit/index.ts";
import { openTerminal } from "../kit/terminal.ts";
import { startTrappedDaemon } from "../kit/trapped-daemon.ts";
import { allowCockpit, fleetText, gate, human, startFleet, statusesOf, textOf, untilFile } from "./kit.ts";

const waitFor = async (cockpit, runId, flags = {}) => (await cockpit.ok("fleet", "wait", runId, flags)).run;

test("a failure skips what follows, an excluded node does not, and retry and rerun go on", async ({ cockpit }) => {
  const runId = await startFleet(
    cockpit,
    {
      check: gate("echo try >> tries; cat ready", { retries: 1 }),
      optional: { needs: ["check"], enabled: "{{args.extra}}", prompt: "Extra" },
      after: { needs: ["optional"], prompt: "Saw {{needs.check.report}}" },
      apart: gate("true"),
    },
    { args: { extra: { default: false } } },
  );
  const failed = await waitFor(cockpit, runId);
  expect(failed.status).toBe("failed");
  expect(statusesOf(failed)).toEqual({ check: "failed", optional: "excluded", after: "skipped", apart: "completed" });
  expect(textOf(cockpit, "tries")).toBe("try\ntry\n");
  expect((await cockpit.ok("fleet", "logs", runId, { node: "check" })).output).toContain("No such file");
  expect(await cockpit.refusal("fleet", "retry", runId, { node: "apart" })).toMatchObject({ status: 3 });

  cockpit.file("ready", "green");
  cockpit.file("../cockpit/fleets/demo.yaml", "broken: [");
  await cockpit.ok("fleet", "retry", runId, { node: "check" });
  expect((await waitFor(cockpit, runId)).status).toBe("completed");
  const again = await cockpit.ok("fleet", "rerun", runId, {
    arg: "extra=true",
    set: ["after.model=large", "*.model=small"],
  });
  expect((await waitFor(cockpit, again.runId)).status).toBe("completed");
  expect(cockpit.prompts()).toEqual(["Saw green", "Extra", "Saw green"]);
  expect((await cockpit.task("list", "--all")).map(({ model }) => model)).toEqual(["large", "small", null]);
  expect(await cockpit.ok("fleet", "list", "--runs")).toMatchObject({
    fleets: [{ error: expect.any(String) }],
    runs: [{}, {}],
  });
});

test("a node waits through an approval and an Ask for its real result", { tags: "quick" }, async ({ cockpit }) => {
  const runId = await startFleet(cockpit, {
    work: { prompt: steps({ ask: "make" }, { shell: "cockpit ask --summary Which" }) },
    after: gate("printf %s {{needs.work.report}} > result", { needs: "work" }),
  });
  const first = await cockpit.ok("fleet", "wait", runId);
  const [{ taskId, waitingFor }] = first.run.nodes;
  expect(waitingFor).toBe("approval");
  expect(await cockpit.ok("fleet", "wait", runId, { since: first.latestSeq, timeout: 0 })).toMatchObject({
    timeout: true,
  });
  await cockpit.task("approve", taskId);
  await cockpit.reportAfter(taskId, 1);
  const [node] = (await waitFor(cockpit, runId, { since: first.latestSeq })).nodes;
  expect(node).toMatchObject({ status: "running", waitingFor: "ask" });
  await cockpit.ok("ask", "answer", node.askId, { input: "The blue one" });
  expect((await waitFor(cockpit, runId)).status).toBe("completed");
  expect(textOf(cockpit, "result")).toContain("The blue one");
});

test("a node whose account is spent waits, and goes on with its task", async ({ cockpit, model }) => {
  model
    .fails({ status: 429, error: { type: "usage_limit_reached", message: "The usage limit has been reached" } })
    .thenSays("Done.");
  const runId = await startFleet(cockpit, { work: { agent: "codex", prompt: "Work" } });
  const nodeNow = async () => (await cockpit.ok("fleet", "status", runId)).run.nodes[0];
  await expect.poll(nodeNow).toMatchObject({ status: "running", waitingFor: "usage_limit" });
  await cockpit.task("send", (await nodeNow()).taskId, { text: "Go on" });
  await waitFor(cockpit, runId);
  expect((await cockpit.ok("fleet", "show", runId)).results).toMatchObject({ work: { report: "Done." } });
});

test("a cancel by hand, or a closed Ask, pauses the run; a rejection skips what follows", async ({
  cockpit,
  model,
}) => {
  const held = model.holds();
  model.says("Second try.");
  const runId = await startFleet(cockpit, {
    work: { prompt: steps({ model: true }) },
    review: human("Go?", { needs: ["work"] }),
    ship: gate("true", { needs: ["review"] }),
  });
  await held.reached;
  await cockpit.task("cancel", (await cockpit.task("list"))[0].id);
  expect(await waitFor(cockpit, runId)).toMatchObject({ status: "paused", nodes: [{ status: "interrupted" }, {}, {}] });

  await cockpit.ok("fleet", "resume", runId);
  await cockpit.ok("ask", "close", (await waitFor(cockpit, runId)).nodes[1].askId);
  expect(await waitFor(cockpit, runId)).toMatchObject({ status: "paused", nodes: [{}, { status: "interrupted" }, {}] });
  await cockpit.ok("fleet", "resume", runId);
  await cockpit.ok("ask", "answer", (await waitFor(cockpit, runId)).nodes[1].askId, { choice: "reject" });
  expect(await waitFor(cockpit, runId)).toMatchObject({
    status: "completed",
    nodes: [{}, { passed: false }, { status: "skipped" }],
  });
  expect(await cockpit.task("list")).toEqual([]);
});

test("outputs must be submitted and succeed, and a large one comes only as a file", async ({ cockpit, model }) => {
  const output_contract = { type: "object", properties: { ok: { type: "boolean" } } };
  model.runs(`cockpit fleet output '{"ok":false}'`).thenSays("Failed.");
  allowCockpit(cockpit);
  cockpit.file("big.json", JSON.stringify("x".repeat(300_000)));
  const runId = await startFleet(cockpit, {
    silent: { prompt: "Say nothing", output_contract },
    honest: { agent: "claude", prompt: "Try", output_contract, success_output: "ok" },
    big: { prompt: steps({ shell: "cockpit fleet output --file big.json" }) },
    read: gate(
      'echo "${FLEET_NEEDS_BIG_OUTPUT-unset}"; wc -c < "$FLEET_NEEDS_BIG_OUTPUT_FILE"; printf %s {{needs.big.output}} | wc -c',
      { needs: ["big"] },
    ),
  });
  const { nodes } = await waitFor(cockpit, runId);
  expect(nodes.map(({ error }) => error)).toEqual([
    expect.stringContaining("without submitting"),
    expect.stringContaining("ok of its output is not true"),
    undefined,
    undefined,
  ]);
  expect((await cockpit.ok("fleet", "logs", runId, { node: "read" })).output).toMatch(/^unset\s+300000\s+300000\s$/);
});

test("a loop that hits its bound fails, unless a node takes over", async ({ cockpit }) => {
  const loop = (run, more = {}) => ({
    type: "loop",
    max_iterations: 2,
    nodes: { step: gate("echo x >> count") },
    until: { run },
    ...more,
  });
  const runId = await startFleet(cockpit, {
    bare: loop("false"),
    hopeless: loop("false", { on_exhausted: "rescue" }),
    rescue: gate("true", { needs: ["hopeless"] }),
    celebrate: gate("true", { needs: ["hopeless"], when: "needs.hopeless.passed" }),
    easy: loop("true", { on_exhausted: "unneeded" }),
    unneeded: gate("true", { needs: ["easy"] }),
  });
  expect(statusesOf(await waitFor(cockpit, runId))).toEqual({
    bare: "failed",
    hopeless: "completed",
    rescue: "completed",
    celebrate: "skipped",
    easy: "completed",
    unneeded: "excluded",
  });
  expect(textOf(cockpit, "count")).toBe("x\n".repeat(5));
});

test("stop ends agents and gates, and remove keeps branches and uncommitted work", async ({ cockpit }) => {
  const directory = cockpit.repository("repo", { ".cockpit/worktree.json": '{"setup": "echo set up > setup.txt"}' });
  const nodes = { hang: { prompt: steps({ hang: true }) }, slow: gate(`cp setup.txt ${cockpit.work}; sleep 600`) };
  const runId = await startFleet(cockpit, nodes, {}, { directory });
  await expect.poll(() => [textOf(cockpit, "setup.txt"), cockpit.prompts().length]).toEqual(["set up\n", 1]);
  expect(await cockpit.refusal("fleet", "remove", runId)).toMatchObject({ code: "invalid_fleet_state" });
  const { run } = await cockpit.ok("fleet", "stop", runId);
  expect(statusesOf(run)).toEqual({ hang: "stopped", slow: "stopped" });
  expect(runProcessesOf(cockpit.home)).toEqual([]);

  writeFileSync(join(run.worktree.path, "draft.txt"), "Draft");
  const { rescueRefs } = await cockpit.ok("fleet", "remove", runId);
  expect(cockpit.git(directory, "show", `${rescueRefs[0]}:draft.txt`)).toBe("Draft");
  expect(cockpit.git(directory, "branch", "--list", run.branch)).toBe(run.branch);
  expect([existsSync(run.worktree.path), await cockpit.task("list", "--all")]).toEqual([false, []]);
  expect(await cockpit.refusal("fleet", "status", runId)).toMatchObject({ code: "fleet_run_not_found" });
});

test("a run that cannot work here is refused before anything starts", async ({ cockpit }) => {
  const file = (node) =>
    cockpit.file(
      "a.yaml",
      JSON.stringify({ version: 1, args: { to: { required: true } }, nodes: { first: gate("touch began"), node } }),
    );
  const refusal = async (node, flags) =>
    (
      await cockpit.refusal("fleet", "run", file({ agent: "stand-in", prompt: "Go", ...node }), {
        arg: "to=x",
        ...flags,
      })
    ).error;
  expect(await refusal({}, { arg: undefined })).toContain("--arg to=VALUE");
  expect(await refusal({}, { set: "node.modle=x" })).toContain("Did you mean `model`");
  expect(await refusal({ model: "huge" }, {})).toMatch(/node cannot start.*no model huge/);
  expect(await refusal({ workspace: "isolated" }, {})).toContain("needs a git repository");
  expect(await refusal({ needs: ["frist"] }, {})).toMatch(/a\.yaml:1:\d+: nodes.node.needs: there is no node frist/);
  expect([(await cockpit.ok("fleet", "list", "--runs")).runs, existsSync(join(cockpit.work, "began"))]).toEqual([
    [],
    false,
  ]);
});

test("a person sees each node's progress, and a pause holds the next node back", async ({ cockpit }) => {
  const runId = await startFleet(cockpit, {
    first: gate(untilFile(cockpit, "go"), { title: "Slow\x1b]0;owned\x07" }),
    second: gate("true", { needs: ["first"] }),
  });
  const terminal = await openTerminal(cockpit, ["fleet", "wait", runId]);
  await terminal.shows("0 of 2 done");
  expect(terminal.text()).toMatch(/first +running +Slow\nsecond +pending/);
  await cockpit.ok("fleet", "pause", runId);
  await terminal.shows(`Next: cockpit fleet resume ${runId}`);
  expect(terminal.text()).not.toContain("of 2 done");
  expect(terminal.raw()).not.toContain("owned");

  cockpit.file("go", "");
  await expect
    .poll(async () => statusesOf((await cockpit.ok("fleet", "status", runId)).run))
    .toEqual({ first: "completed", second: "pending" });
  await cockpit.ok("fleet", "resume", runId);
  expect((await waitFor(cockpit, runId)).status).toBe("completed");
});

test("`daemon stop --agents` ends gates, starts no further node, and the run can be resumed", async ({ cockpit }) => {
  const go = untilFile(cockpit, "go");
  const nodes = {
    agent: { prompt: steps({ shell: go }) },
    slow: gate(`echo began >> log; ${go}`),
    next: gate("echo next >> log"),
  };
  const runId = await startFleet(cockpit, nodes, { max_parallel: 2 });
  await expect.poll(() => [textOf(cockpit, "log"), cockpit.prompts().length]).toEqual(["began\n", 1]);
  await cockpit.stop();
  expect([runProcessesOf(cockpit.home), textOf(cockpit, "log")]).toEqual([[], "began\n"]);

  const run = await waitFor(cockpit, runId);
  expect([run.status, statusesOf(run)]).toEqual([
    "paused",
    { agent: "interrupted", slow: "interrupted", next: "pending" },
  ]);
  cockpit.file("go", "");
  await cockpit.ok("fleet", "resume", runId);
  expect((await waitFor(cockpit, runId)).status).toBe("completed");
});

test("a wait's timeout counts from the command's start, however often the daemon dies", { tags: "cli" }, async ({
  cockpit,
}) => {
  const runId = await startFleet(cockpit, { slow: gate(untilFile(cockpit, "go")) });
  let answer;
  const waiting = cockpit.ok("fleet", "wait", runId, { timeout: 4 }).then((data) => {
    answer = data;
  });
  // No daemon lives for the whole timeout, so one that counted anew would never run out.
  for (let deaths = 0; deaths < 8 && !answer; deaths++) {
    await cockpit.ok("fleet", "wait", runId, { timeout: 2 });
    await cockpit.killDaemon();
  }
  expect(answer).toMatchObject({ timeout: true });
  await waiting;
});

test("a Fleet's file may end in capitals", async ({ cockpit }) => {
  const file = cockpit.file("../cockpit/fleets/Loud.YAML", fleetText({ only: gate("true") }));
  for (const reference of [file, "Loud"])
    expect(await cockpit.ok("fleet", "validate", reference)).toMatchObject({ name: "Loud", nodes: ["only"] });
});

test("a node's task is closed by the same commit that ends the node", { tags: "quick" }, async ({ cockpit, model }) => {
  const turn = model.holds();
  const daemon = await startTrappedDaemon(cockpit, "after committing a node's result");
  const runId = await startFleet(cockpit, { work: { prompt: steps({ model: true }) } });
  await turn.reached;
  turn.release("Done");
  expect(await daemon.ended).toBe(true);

  // Read before any daemon starts again.
  const database = new DatabaseSync(join(cockpit.home, "cockpit.db"));
  const stored = database.prepare("SELECT id, status FROM tasks").all();
  database.close();
  expect(stored).toMatchObject([{ status: "completed" }]);
  expect((await waitFor(cockpit, runId)).status).toBe("completed");
  await expect.poll(() => runProcessesOf(cockpit.home)).toEqual([]);
});
