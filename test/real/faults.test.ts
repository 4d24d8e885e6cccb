// Rows 11, 12 and 18 of the faults that must not happen, which only a real agent can show.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, steps, test } from "../kit/index.ts";
import { codexConfig, writeFile } from "../kit/machine.ts";

const firstUserText = ({ body }) => JSON.stringify(body.messages[0]);

test("a Claude sub-agent's end is not the turn's, and its approval is asked for", async ({ cockpit, model }) => {
  const helper = model.when((request) => firstUserText(request).includes("HELPER JOB"));
  let parentAnswered;
  const answered = new Promise((resolve) => {
    parentAnswered = resolve;
  });
  helper.replies(() => answered.then(() => ({ command: "touch helped.txt" }))).thenSays("Helper finished.");
  model
    .calls("Agent", { description: "Help", prompt: "HELPER JOB", run_in_background: true })
    .replies(() => {
      parentAnswered();
      return { text: "Helper started." };
    })
    .says("All finished.");
  const { taskId, report } = await cockpit.run("Use a helper", { agentType: "claude" });
  expect(report.stopReason).toBe("approval");
  await cockpit.task("approve", taskId);
  expect(await cockpit.reportAfter(taskId, 1)).toMatchObject({ stopReason: "turn_ended", message: "All finished." });
});

test("a Codex turn lasts until its sub-agent has stopped, and reports the main answer", async ({ cockpit, model }) => {
  const isHelper = ({ raw }) => raw.includes("HELPER JOB") && !raw.includes("Use a helper");
  const helper = model.when(isHelper).holds();
  const spawn = { task_name: "helper", message: "HELPER JOB", fork_turns: "none" };
  model.calls("spawn_agent", spawn, "collaboration").says("Helper started.");
  const { taskId } = await cockpit.create("Use a helper", { agentType: "codex", model: "gpt-6.2-sol" });
  await helper.reached;
  await expect.poll(async () => (await cockpit.task("get", taskId)).conversation.at(-1).text).toBe("Helper started.");
  expect(await cockpit.task("reconnect", taskId)).toMatchObject({ status: "running", latestReportSeq: 0 });
  helper.release("Helper finished.");
  expect(await cockpit.reportAfter(taskId, 0)).toMatchObject({ stopReason: "turn_ended", message: "Helper started." });
});

test("a turn that Claude starts by itself shows as running, and is reported", async ({ cockpit, model }) => {
  cockpit.file("../user/.claude/settings.json", JSON.stringify({ permissions: { allow: ["Bash"] } }));
  const command = "until [ -e go ]; do sleep 0.05; done";
  model.calls("Bash", { command, run_in_background: true }).says("Started.");
  const ownTurn = model.holds();
  const { taskId, report } = await cockpit.run("Watch", { agentType: "claude" });
  expect(report.message).toBe("Started.");
  // Background work keeps it from being parked.
  await cockpit.ok("settings", "set", "idle.parkAfterSeconds", "0.01");

  cockpit.file("go", "");
  await ownTurn.reached;
  await expect.poll(async () => (await cockpit.task("get", taskId)).status).toBe("running");
  ownTurn.release("It is over.");
  expect(await cockpit.reportAfter(taskId, 1)).toMatchObject({
    trigger: "agent",
    messageIds: [],
    message: "It is over.",
  });
});

describe.for(["claude", "codex"])("%s", (agentType) => {
  test("throttling that is retried is still running", async ({ cockpit, model }) => {
    const retrying = codexConfig(model.url).replaceAll("max_retries = 0", "max_retries = 3");
    writeFile(join(cockpit.machine.user, ".codex", "config.toml"), retrying);
    const headers = { "retry-after": "0" };
    model.fails({ status: 429, headers, error: { type: "rate_limit_error", message: "Slow down" } });
    model.fails({ status: 529, headers, error: { type: "overloaded_error", message: "Overloaded" } });
    const retry = model.holds();
    const { taskId } = await cockpit.with({ env: { CLAUDE_CODE_MAX_RETRIES: "3" } }).create("Hi", { agentType });
    await retry.reached;
    expect(await cockpit.task("get", taskId)).toMatchObject({ status: "running", latestReportSeq: 0 });
    retry.release("Through.");
    expect(await cockpit.reportAfter(taskId, 0)).toMatchObject({ stopReason: "turn_ended", message: "Through." });
  });

  test("throttling that outlasts the retries is an error, not a usage limit", async ({ cockpit, model }) => {
    model.always(() => ({ status: 429, error: { type: "rate_limit_error", message: "Slow down" } }));
    expect((await cockpit.run("Hi", { agentType })).stopReason).toBe("runtime_error");
  });

  test("none of its session's markers reach a task made from its shell", async ({ cockpit, model }) => {
    model.runs("env > inside.env").thenSays("Done.");
    const { taskId } = await cockpit.run("Show", { agentType });
    await cockpit.task("approve", taskId);
    await cockpit.reportAfter(taskId, 1);
    const lines = readFileSync(join(cockpit.work, "inside.env"), "utf8").split("\n");
    const inside = Object.fromEntries(lines.filter(Boolean).map((line) => line.split(/=(.*)/s)));
    expect(inside.AGI_COCKPIT_TASK_ID).toBe(taskId);

    const { report } = await cockpit
      .with({ env: { ...inside, AGI_COCKPIT_TASK_ID: undefined } })
      .run(steps({ env: 1 }));
    const added = Object.keys(JSON.parse(report.message)).filter((name) => !(name in cockpit.environment));
    expect(added.filter((name) => /CLAUDE|CODEX/.test(name))).toEqual([]);
  });
});
