// What a sandboxed task can ask of Cockpit, tried from inside.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { quoteForShell } from "../../src/helpers/text.ts";
import { describe, expect, PNG, steps, test } from "../kit/index.ts";
import { writeFile } from "../kit/machine.ts";
import { callsFrom, expectInside, lacksSandbox, loopbackServer } from "./kit.ts";

const child = (flags: string, instruction = "Hello") =>
  `cockpit task run --agent-type stand-in --instruction ${quoteForShell(instruction)} ${flags}`;

describe.skipIf(lacksSandbox)("from inside a sandbox", () => {
  test("a task is itself whatever it claims, and all that is not listed is refused", async ({ cockpit }) => {
    const directory = cockpit.repository();
    cockpit.git(directory, "branch", "release");
    const secret = writeFile(join(cockpit.machine.user, ".ssh", "key.txt"), "secret");
    const stranger = await cockpit.run(steps({ ask: "true" }));
    const { taskId } = await cockpit.run("Hello", { directory, worktree: true, sandbox: true });
    const adopted = await cockpit.run("Hello", { parentTaskId: taskId, noSandbox: true });
    const [asStranger, asNobody] = [`AGI_COCKPIT_TASK_ID=${stranger.id}`, "env -u AGI_COCKPIT_TASK_ID"];
    const claims = await callsFrom(
      cockpit,
      taskId,
      `${asStranger} cockpit task current`,
      `${asNobody} cockpit task current`,
      "cockpit task list --all",
    );
    expect(claims).toMatchObject([{ data: { taskId } }, { data: { taskId } }, { data: [{ id: taskId }] }]);

    const refused = [
      `${asNobody} cockpit task approve ${stranger.id}`,
      `${asStranger} cockpit task get ${stranger.id}`,
      `cockpit task wait ${taskId} ${stranger.id}`,
      `cockpit task send ${adopted.id} --text Hello`,
      `cockpit task allow-host ${taskId} example.test`,
      `cockpit task budget ${taskId} --max-tokens 9`,
      `cockpit task land ${taskId}`,
      "cockpit hooks list",
      "cockpit daemon stop",
      child("--no-sandbox"),
      child("--top-level"),
      child("--allow-host example.test"),
      child(`--directory ${directory}`),
      `ln -s ${cockpit.work} out; ${child("--directory out")}`,
      child("--directory . --worktree --branch release"),
      child(`--fork-from ${stranger.id}`),
      child(`--parent-task-id ${stranger.id}`),
      child(`--media ${secret}`),
      `ln -s ${secret} key.txt; cockpit ask --summary Look --media key.txt`,
    ];
    const replies = await callsFrom(cockpit, taskId, ...refused);
    expect(replies.map(({ code }, index) => [refused[index], code])).toEqual(
      refused.map((one) => [one, "sandbox_denied"]),
    );
    expect(await cockpit.task("list")).toHaveLength(3);
    expect(await cockpit.task("get", stranger.id)).toMatchObject({ latestReport: { stopReason: "approval" } });
  });

  test("a task asks, and directs children that are confined as it is", async ({ cockpit }) => {
    const [allowed, other] = [await loopbackServer(), await loopbackServer()];
    const recipe = { setup: "echo kept > set-up" };
    const directory = cockpit.repository("repo", { "src/.keep": "", ".cockpit/worktree.json": JSON.stringify(recipe) });
    cockpit.file("repo/picture.png", PNG);
    const { taskId } = await cockpit.run("Hello", { directory, sandbox: true, allowHost: allowed.host });
    cockpit.file("repo/.cockpit/worktree.json", JSON.stringify({ setup: "echo changed > set-up" }));
    const [apart, beside] = (
      await callsFrom(
        cockpit,
        taskId,
        child("--directory . --worktree", steps({ ask: "true" }, { write: ["work.txt", "1"] })),
        child("--directory src --media picture.png"),
      )
    ).map(({ data }) => data);
    expect([apart.report.stopReason, beside.createdByTaskId]).toEqual(["approval", taskId]);
    expect(readFileSync(join(apart.directory, "set-up"), "utf8")).toBe("kept\n");
    expect(readFileSync((await cockpit.task("get", beside.id)).media[0].path)).toEqual(PNG);

    const replies = await callsFrom(
      cockpit,
      taskId,
      `cockpit task approve ${apart.id}`,
      "cockpit task wait --children --results",
      `cockpit task send ${beside.id} --text Again --wait`,
      `cockpit task commit ${apart.id}`,
      `cockpit task complete ${beside.id}`,
      "cockpit ask --summary Ship? --media picture.png",
    );
    expect(replies).toMatchObject([
      { ok: true },
      { data: { reports: [{ stopReason: "turn_ended" }, { stopReason: "turn_ended" }] } },
      { data: { report: { message: "echo: Again" } } },
      { data: { committed: true } },
      { data: { status: "completed" } },
      { data: { status: "scheduled" } },
    ]);
    await expectInside(cockpit, apart.id, {
      works: { own: "touch own", allowed: allowed.get },
      fails: { parent: `touch ${directory}/file`, other: other.get, upwards: `cockpit task get ${taskId}` },
    });
  });

  test("a call finds no daemon, and one is started for it", async ({ cockpit }) => {
    const script = "touch waiting; until [ -e go ]; do sleep 0.05; done; cockpit task current > said; mv said answer";
    const { taskId } = await cockpit.create(steps({ shell: script }), { sandbox: true });
    await expect.poll(() => existsSync(join(cockpit.work, "waiting"))).toBe(true);
    await cockpit.killDaemon();
    cockpit.file("go", "");
    await expect.poll(() => existsSync(join(cockpit.work, "answer"))).toBe(true);
    expect(JSON.parse(readFileSync(join(cockpit.work, "answer"), "utf8"))).toMatchObject({ data: { taskId } });
  });
});
