// The interface's documented examples, each run by a shell as it is written, with its placeholders filled in.
import { exec } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, PNG, test } from "../kit/index.ts";

function shellFor(cockpit) {
  const repository = cockpit.repository();
  for (const name of ["instruction.md", "retry.md", "goal.md"]) cockpit.file(name, `# ${name}\n\`$HOME\``);
  for (const name of ["expected-screen.png", "failure.png"]) cockpit.file(name, PNG);
  return async (line: string, taskId = "", lastSeq = 0) => {
    const filled = line
      .replace(/\/path\/to\/\w+/, repository)
      .replace("<task-id>", taskId)
      .replace("<last-seq>", String(lastSeq));
    const { stdout } = await promisify(exec)(filled, { cwd: cockpit.work, env: cockpit.environment }).catch(
      (error) => error,
    );
    expect(JSON.parse(stdout), line).toMatchObject({ ok: true });
    return JSON.parse(stdout).data;
  };
}

test("creating and listing", async ({ cockpit, model }) => {
  const sh = shellFor(cockpit);
  cockpit.configure({ defaultAgent: "stand-in" });
  model.always(() => ({ text: "完了" }));
  const first = await sh(
    'cockpit task run --instruction "変更を調査し、原因と確認結果を報告してください" --directory /path/to/repo --agent-type codex',
  );
  expect(first).toMatchObject({ account: "default", report: { message: "完了" } });
  await sh("cockpit task run --instruction-file instruction.md --directory /path/to/repo --agent-type codex");
  expect(model.lastRequest.raw).toContain("`$HOME`");
  await sh(
    'cockpit task create --instruction "公開状態を確認してください" --directory /path/to/repo --create-key deploy-2026-09-05-1',
  );
  await sh('cockpit task create --top-level --instruction "プロジェクトのバックログを管理してください"');
  await sh('cockpit task run --top-level --instruction "プロジェクトを独立してレビューしてください"');
  await cockpit.ok("browser", "identity", "create", { name: "work" });
  await sh(
    'cockpit task create --instruction "管理画面の公開状態を確認してください" --directory /path/to/repo --agent-type codex --ui-mode visual --media ./expected-screen.png --browser-identity work',
  );
  expect((await sh("cockpit task browser-identity <task-id> work", first.taskId)).browserIdentity).toBe("work");
  await cockpit.ok("accounts", "create", "work", { agentType: "codex" });
  expect((await sh("cockpit task account <task-id> work", first.taskId)).account).toBe("work");

  expect([await sh("cockpit task list"), await sh("cockpit task list --summary")].map(({ length }) => length)).toEqual([
    6, 6,
  ]);
  await sh("cockpit task list --status waiting_confirmation");
  expect(await sh("cockpit task list --parent <task-id>", first.taskId)).toHaveLength(1);
  expect(await sh("cockpit task list --parent <task-id> --recursive --all", first.taskId)).toHaveLength(1);
  expect((await sh("cockpit task get <task-id> --turns 3 --max-lines 500", first.taskId)).latestReport).toEqual(
    first.report,
  );
});

test("smart routing and projects", async ({ cockpit, model }) => {
  const sh = shellFor(cockpit);
  cockpit.configure({ "agents.codex.enabled": false, "agents.grok.enabled": false });
  model.always(() => ({ text: JSON.stringify({ agentType: "stand-in", model: "small", reason: "Easy" }) }));
  const { taskId } = await sh("cockpit task run --instruction-file instruction.md --smart-routing");
  await sh(
    'cockpit task create --instruction "このリポジトリのテスト失敗を調査してください" --directory /path/to/repo --smart-routing',
  );

  const [web, api] = ["shop-web", "shop-api"].map((name) => join(cockpit.machine.user, "repos", name));
  for (const folder of [web, api]) mkdirSync(folder, { recursive: true });
  const { id } = await sh('cockpit project create --name "Shop" --folder ~/repos/shop-web --folder ~/repos/shop-api');
  expect((await sh("cockpit project update Shop --primary-folder ~/repos/shop-api")).folders).toEqual([api, web]);
  await sh("cockpit task project <task-id> Shop", taskId);
  expect((await sh("cockpit task project <task-id>", taskId)).projectId).toBe(id);
  expect(await sh("cockpit project list")).toHaveLength(1);
});

test("retrying a start", async ({ cockpit }) => {
  const sh = shellFor(cockpit);
  cockpit.standInWith("--signed-out");
  const { taskId } = await cockpit.run("Hi");
  for (const [index, flags] of ["", " --instruction-file retry.md", " --directory /path/to/folder"].entries()) {
    await sh(`cockpit task retry-start <task-id>${flags}`, taskId);
    await cockpit.reportAfter(taskId, index + 1);
  }
  expect(await sh("cockpit task get <task-id>", taskId)).toMatchObject({
    instruction: "# retry.md\n`$HOME`",
    directory: join(cockpit.work, "repo"),
  });
});

test("approvals, answers, follow-ups and turns", async ({ cockpit, model }) => {
  const sh = shellFor(cockpit);
  const question = (text, ...labels) => ({
    question: text,
    header: text,
    multiSelect: false,
    options: labels.map((label) => ({ label, description: label })),
  });
  model.runs("touch a").runs("touch b").runs("touch c").asks("どれ?", ["選択肢A", "選択肢B"]);
  model.calls("AskUserQuestion", {
    questions: [question("続ける?", "はい", "いいえ"), question("どこ?", "ステージング", "本番")],
  });
  model.always(({ raw }) => ({ text: raw.includes("リリース確認") ? '{"ok":true}' : "<summary>完了</summary>" }));
  const { taskId } = await cockpit.run("Hi", { agentType: "claude" });
  let seq = 1;
  const thenWait = async (line) => {
    await sh(line, taskId);
    return (await sh("cockpit task wait <task-id> --since <last-seq> --timeout 110", taskId, seq++)).report;
  };
  for (const verb of [
    "approve <task-id>",
    "approve <task-id> --scope always",
    "deny <task-id>",
    'answer <task-id> --text "選択肢A"',
  ]) {
    await thenWait(`cockpit task ${verb}`);
  }
  expect((await thenWait('cockpit task answer <task-id> --text "はい" --text "ステージング"')).stopReason).toBe(
    "turn_ended",
  );
  await thenWait(
    'cockpit task send <task-id> --text "失敗したテストだけ修正し、再実行してください" --media ./failure.png --wait',
  );
  model.runs("touch d");
  await thenWait('cockpit task send <task-id> --text "more"');
  expect((await thenWait("cockpit task cancel <task-id>")).cancelled).toBe(true);
  await thenWait("cockpit task compact <task-id>");
  await thenWait("cockpit task clear <task-id> --confirm");
  expect((await sh("cockpit task approval-mode <task-id>", taskId)).approvalMode).toBe("supervised");
  expect((await sh("cockpit task approval-mode <task-id> accept-edits", taskId)).approvalMode).toBe("accept-edits");
  expect((await thenWait('cockpit task goal start <task-id> --objective "リリース確認を完了する"')).stopReason).toBe(
    "turn_ended",
  );
  expect((await thenWait("cockpit task goal start <task-id> --objective-file goal.md")).stopReason).toBe("turn_ended");
  expect((await sh("cockpit task pin <task-id>", taskId)).isPinned).toBe(true);
});

test("answering by question id, and pressing Enter", async ({ cockpit }) => {
  const sh = shellFor(cockpit);
  cockpit.configure({
    "agents.cursor.enabled": true,
    "agents.cursor.command": (await cockpit.ok("settings", "get", "agents.stand-in.command")).value,
  });
  const question = (id, allowMultiple, ...labels) => ({
    id,
    prompt: id,
    allowMultiple,
    options: labels.map((label) => ({ id: label, label })),
  });
  const questions = [question("checks", true, "lint", "tests"), question("deploy", false, "staging", "production")];
  const { taskId } = await cockpit.run(JSON.stringify([{ request: ["cursor/ask_question", { questions }] }]), {
    agentType: "cursor",
  });
  const wrong = [
    ["--text", "lint"],
    ["--text", "lint", "--text", "moon"],
    "--question checks --choice lint --question deploy --choice staging --choice production".split(" "),
  ];
  for (const flags of wrong)
    expect(await cockpit.refusal("task", "answer", taskId, ...flags)).toMatchObject({
      status: 1,
      code: "invalid_answer",
    });
  await sh(
    "cockpit task answer <task-id> --question checks --choice lint --choice tests --question deploy --choice staging",
    taskId,
  );
  expect(JSON.parse((await cockpit.reportAfter(taskId, 1)).message).result.outcome.answers).toEqual([
    { questionId: "checks", selectedOptionIds: ["lint", "tests"] },
    { questionId: "deploy", selectedOptionIds: ["staging"] },
  ]);

  const terminal = await cockpit.task("run", { command: "read line" });
  await sh("cockpit task send <task-id>", terminal.taskId);
  expect((await cockpit.reportAfter(terminal.taskId, 1)).status).toBe("completed");
});
