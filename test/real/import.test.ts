// Sessions that were begun with the plain programs.
import { execFile } from "node:child_process";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, test } from "../kit/index.ts";

const agents = {
  claude: { args: (prompt) => ["--allowedTools", "Bash", "-p", prompt], sessions: ".claude/projects" },
  codex: {
    args: (prompt) => ["exec", "--skip-git-repo-check", "--sandbox", "danger-full-access", prompt],
    sessions: ".codex/sessions",
  },
};

function runPlain(cockpit, agentType: string, cwd: string, prompt: string) {
  const running = promisify(execFile)(agentType, agents[agentType].args(prompt), { cwd, env: cockpit.environment });
  running.child.stdin!.end();
  return running;
}

describe.for(["claude", "codex"])("%s", (agentType) => {
  test("a session is listed and imported, remembers, and stays as it was", async ({ cockpit, model }) => {
    const [folder, elsewhere] = [cockpit.repository("日本語 repo"), cockpit.repository("elsewhere")];
    model.runs("expr 6000 + 42").thenSays("Lychee noted.").says("Other.");
    await runPlain(cockpit, agentType, folder, "Remember lychee");
    await runPlain(cockpit, agentType, elsewhere, "Another job");
    const stored = join(cockpit.machine.user, agents[agentType].sessions);
    const originals = (readdirSync(stored, { recursive: true }) as string[]).filter((path) => path.endsWith(".jsonl"));
    const contents = () => originals.map((path) => readFileSync(join(stored, path), "utf8"));
    const before = contents();

    const titles = (await cockpit.task("import", { list: true })).sessions.map(({ title }) => title);
    expect(titles.sort()).toEqual(["Another job", "Remember lychee"]);
    const { sessions } = await cockpit.task("import", { list: true, directory: folder });
    expect(sessions).toMatchObject([{ agentType, directory: folder, title: "Remember lychee" }]);

    const { taskId, ...task } = await cockpit.task("import", sessions[0].sessionId, { agentType });
    expect(task).toMatchObject({ agentType, directory: folder, name: "Remember lychee" });
    expect(await cockpit.items(taskId)).toMatchObject([
      { kind: "message", role: "user", text: "Remember lychee" },
      { kind: "command", data: { status: "done", output: expect.stringContaining("6042") } },
      { kind: "message", role: "assistant", text: "Lychee noted." },
    ]);
    expect((await cockpit.ok("search", "noted")).hits).toMatchObject([{ taskId }]);

    model.says("It was lychee.");
    expect(await cockpit.ask(taskId, "Which fruit?")).toMatchObject({ message: "It was lychee." });
    expect(model.lastRequest.raw).toContain("Lychee noted.");
    expect(model.lastRequest.raw).not.toContain("earlier_conversation");
    expect((await cockpit.task("get", taskId)).usage).toMatchObject({ inputTokens: 100 });
    expect(contents()).toEqual(before);

    rmSync(folder, { recursive: true });
    expect((await cockpit.refusal("task", "import", sessions[0].sessionId)).error).toContain("--directory");
    const unknown = await cockpit.refusal("task", "import", "00000000-0000-4000-8000-000000000000", { agentType });
    expect(unknown).toMatchObject({ code: "invalid_argument", error: expect.stringContaining("import --list") });
  });
});
