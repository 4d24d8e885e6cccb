// Agents as Cockpit's users.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "../kit/index.ts";

const isCodex = ({ body }) => "input" in body;
const lastChildId = ({ raw }) => [...raw.matchAll(/taskId\\+":\\+"([0-9a-f]{8})/g)].at(-1)![1];

test("a Claude task delegates to Codex in a worktree, approves it, and merges its work", async ({ cockpit, model }) => {
  const repository = cockpit.repository();
  const allow = ["Bash(cockpit:*)", "Bash(git merge:*)"];
  cockpit.file("../user/.claude/settings.json", JSON.stringify({ permissions: { allow } }));
  model.when(isCodex).runs("echo made by the child > feature.txt").thenSays("Feature written.");
  let child = "";
  model
    .runs('cockpit task run --instruction "Write the feature" --directory . --worktree --agent-type codex')
    .replies((request) => {
      child = lastChildId(request);
      return { command: `cockpit task approve ${child}` };
    })
    .replies(() => ({ command: `cockpit task wait ${child} --since 1` }))
    .replies(() => ({ command: `cockpit task wait ${child} --since 2` }))
    .replies(() => ({ command: `cockpit task commit ${child} --message "Add the feature"` }))
    .replies(() => ({ command: `git merge cockpit/${child}` }))
    .replies(() => ({ command: `cockpit task complete ${child}` }))
    .thenSays("Merged.");

  const parent = await cockpit.run("Delegate the feature", { agentType: "claude", directory: repository });
  expect(parent).toMatchObject({ stopReason: "turn_ended", report: { seq: 1, message: "Merged." } });
  expect(model.lastRequest.raw).toContain("Feature written.");
  expect(readFileSync(join(repository, "feature.txt"), "utf8")).toBe("made by the child\n");
  expect(cockpit.git(repository, "log", "-1", "--format=%s")).toBe("Add the feature");

  const detail = await cockpit.task("get", child);
  expect(detail).toMatchObject({ status: "completed", parentMasterId: parent.taskId, createdByTaskId: parent.taskId });
  expect(JSON.stringify(detail.conversation)).toContain(`Approved (once) by task ${parent.taskId}`);
  expect(existsSync(detail.worktree.path)).toBe(false);
  expect((await cockpit.reports(child)).map((report) => report.approvalEvent ?? report.status)).toEqual([
    "approval_waiting",
    "approval_resolved",
    "waiting_confirmation",
    "completed",
  ]);
  // It had seen both approval reports, so no notice woke it.
  expect(await cockpit.task("get", parent.taskId)).toMatchObject({
    queue: [],
    latestReportSeq: 1,
    readyForNextPrompt: true,
  });
});

test("a sandboxed Codex task is told why the CLI fails, and delegates through MCP", async ({ cockpit, model }) => {
  model
    .runs("cockpit task list")
    .calls("task_list", {}, "mcp__cockpit")
    .calls("task_run", { instruction: "Say hello", agentType: "stand-in", directory: "." }, "mcp__cockpit")
    .thenSays("Delegated.");
  const parent = await cockpit.run("Delegate", { agentType: "codex", approvalMode: "accept-edits" });
  expect(model.requests[1].raw).toMatch(/exited with code 7.*use the cockpit MCP tools/);
  // Reading needed no approval, and the change does.
  expect(model.requests[2].raw).toContain(parent.taskId);
  expect(parent.turnRequests).toMatchObject([{ kind: "approval", detail: expect.stringContaining("Say hello") }]);

  await cockpit.task("approve", parent.taskId);
  expect(await cockpit.reportAfter(parent.taskId, 1)).toMatchObject({ message: "Delegated." });
  expect(model.lastRequest.raw).toContain("echo: Say hello");
  expect(await cockpit.task("get", lastChildId(model.lastRequest))).toMatchObject({
    parentMasterId: parent.taskId,
    directory: cockpit.work,
  });
});
