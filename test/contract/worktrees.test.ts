// Worktrees and temporary folders, with row 17 of the faults: no work is lost by cleaning up.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, steps, test } from "../kit/index.ts";
import { writeFile } from "../kit/machine.ts";

test("a worktree starts from HEAD in the same subfolder, with its copies and its set-up", { tags: "quick" }, async ({
  cockpit,
}) => {
  const recipe = JSON.stringify({ copy: [".env", "config/*.local"], setup: "cat .env > set-up.log" });
  const repository = cockpit.repository("repo", {
    "app/main.js": "1",
    ".gitignore": ".env\n*.local\n*.log\n",
    ".cockpit/worktree.json": recipe,
  });
  for (const name of [".env", "config/db.local", "other.local", "draft.txt"]) cockpit.file(`repo/${name}`, "secret");
  const task = await cockpit.run(steps({ shell: "cd ..; ls -A . config; cat set-up.log" }), {
    directory: "repo/app",
    worktree: true,
  });
  expect(task).toMatchObject({
    directory: join(task.worktree.path, "app"),
    worktree: {
      repository,
      branch: `cockpit/${task.taskId}`,
      baseCommit: cockpit.git(repository, "rev-parse", "HEAD"),
    },
    warning: expect.stringContaining("Uncommitted"),
  });
  expect(task.report.message).toMatch(/\.env.*db\.local.*secret/s);
  expect(task.report.message).not.toMatch(/other\.local|draft/);
  expect((await cockpit.task("complete", task.taskId)).rescueRef).toBeUndefined();
  expect(existsSync(task.worktree.path)).toBe(false);
});

test("a set-up outlives the daemon, and its failure is a failed start that can be retried", async ({ cockpit }) => {
  const setup = `touch ${cockpit.work}/begun; until [ -e ${cockpit.work}/go ]; do sleep 0.02; done; test -e ${cockpit.work}/fixed || { echo no luck; exit 3; }`;
  const directory = cockpit.repository("repo", { ".cockpit/worktree.json": JSON.stringify({ setup }) });
  const { taskId } = await cockpit.create("Hi", { directory, worktree: true });
  await expect.poll(() => existsSync(join(cockpit.work, "begun"))).toBe(true);
  await cockpit.killDaemon();
  cockpit.file("go", "");
  expect(await cockpit.task("wait", taskId)).toMatchObject({
    startFailed: true,
    errorMessage: expect.stringMatching(/status 3.*no luck/s),
  });
  cockpit.file("fixed", "");
  await cockpit.task("retry-start", taskId);
  expect((await cockpit.reportAfter(taskId, 1)).message).toBe("echo: Hi");
});

test("diff shows committed and untracked changes, and commit returns the branch", { tags: "quick" }, async ({
  cockpit,
}) => {
  const directory = cockpit.repository();
  const script = "echo one > committed; git add .; git commit -qm One; echo two > untracked; rm README.md";
  const { taskId, worktree } = await cockpit.run(steps({ shell: script }), { directory, worktree: true });
  const { files, diff } = await cockpit.task("diff", taskId);
  expect(files.map(({ path }) => path)).toEqual(["README.md", "committed", "untracked"]);
  expect(diff).toMatch(/-Hello.*\+one.*\+two/s);
  expect(cockpit.git(worktree.path, "status", "--porcelain")).toContain("?? untracked");

  rmSync(join(cockpit.machine.user, ".gitconfig"));
  const { branch, commit } = await cockpit.task("commit", taskId, { message: "-Two" });
  expect(cockpit.git(directory, "log", "-1", "--format=%H %s", branch)).toBe(`${commit} -Two`);
  await cockpit.task("complete", taskId);
  expect((await cockpit.task("diff", taskId, { stat: true })).diff).toContain("3 files changed");
});

test.for(["complete", "remove"])(
  "%s saves edits, untracked files, staged versions and detached commits",
  async (verb, { cockpit }) => {
    const directory = cockpit.repository();
    const script =
      "git checkout -q --detach; echo a > loose; git add .; git commit -qm Loose; echo staged > README.md; git add .; echo edited > README.md; echo b > new";
    const { taskId, worktree } = await cockpit.run(steps({ shell: script }), { directory, worktree: true });
    const { rescueRef } = await cockpit.task(verb, taskId);
    const saved = [":loose", ":README.md", ":new", "^2:README.md"].map((path) =>
      cockpit.git(directory, "show", rescueRef + path),
    );
    expect(saved).toEqual(["a", "edited", "b", "staged"]);
    expect([existsSync(worktree.path), cockpit.git(directory, "rev-parse", worktree.branch)]).toEqual([
      false,
      worktree.baseCommit,
    ]);
    if (verb === "remove") return;

    await cockpit.task("resume", taskId);
    expect(["loose", "README.md", "new"].map((name) => readFileSync(join(worktree.path, name), "utf8"))).toEqual([
      "a\n",
      "edited\n",
      "b\n",
    ]);
  },
);

test("a worktree stays when asked, when another task uses it, and when its work cannot be saved", async ({
  cockpit,
}) => {
  const flags = { directory: cockpit.repository(), worktree: true };
  const [kept, shared, nested] = [
    await cockpit.run("Hi", flags),
    await cockpit.run("Hi", flags),
    await cockpit.run("Hi", flags),
  ];
  const guest = await cockpit.run("Hi", { directory: shared.directory });
  rmSync(join(nested.directory, ".git"));
  cockpit.git(nested.directory, "init");
  await cockpit.task("complete", kept.taskId, { keepWorktree: true });
  expect((await cockpit.task("remove", shared.taskId)).warning).toContain(guest.taskId);
  expect((await cockpit.task("complete", nested.taskId)).warning).toContain("no longer a git worktree");
  expect([kept, shared, nested].map(({ directory }) => existsSync(directory))).toEqual([true, true, true]);
});

test("complete removes an empty temporary folder, remove a full one, and neither a given one", async ({ cockpit }) => {
  const [empty, full] = [
    await cockpit.run("Hi", { directory: undefined }),
    await cockpit.run("Hi", { directory: undefined }),
  ];
  writeFile(join(full.directory, "result"), "");
  const given = await cockpit.run("Hi");
  const survivors = async (verb) => {
    for (const { taskId } of [empty, full, given]) await cockpit.task(verb, taskId);
    return [empty, full, given].map(({ directory }) => existsSync(directory));
  };
  expect(await survivors("complete")).toEqual([false, true, true]);
  expect(await survivors("resume")).toEqual([true, true, true]);
  expect(await survivors("remove")).toEqual([false, false, true]);
});

test("diff and commit leave out what the user had changed before", async ({ cockpit }) => {
  const directory = cockpit.repository("repo", { "app/main.js": "1", "old.txt": "old", "gone.txt": "x" });
  for (const name of ["mine.txt", "old.txt"]) cockpit.file(`repo/${name}`, "the user's");
  cockpit.git(directory, "add", "old.txt");
  const { taskId } = await cockpit.run(steps({ shell: "echo 2 > main.js; echo 3 > '*.txt'; git rm -q ../gone.txt" }), {
    directory: "repo/app",
  });
  expect((await cockpit.task("diff", taskId)).files.map(({ path }) => path)).toEqual([
    "app/*.txt",
    "app/main.js",
    "gone.txt",
  ]);
  await cockpit.task("commit", taskId);
  expect(cockpit.git(directory, "status", "--porcelain")).toBe("M  old.txt\n?? mine.txt");
});

test("work on another branch, and in files that git was told to overlook, survives even an interrupted resume", async ({
  cockpit,
}) => {
  const directory = cockpit.repository("repo", { a: "old", b: "old" });
  const script =
    "git checkout -qb feature; echo new > c; git add c; git commit -qm C; " +
    "git update-index --assume-unchanged a; git update-index --skip-worktree b; echo new > a; echo new > b";
  const { taskId, worktree } = await cockpit.run(steps({ shell: script }), { directory, worktree: true });
  await cockpit.task("complete", taskId);
  cockpit.file("repo/.git/hooks/post-checkout", `#!/bin/sh\nrm "$0"\nkill -9 ${cockpit.daemonPid}\n`, 0o755);
  await cockpit.task("resume", taskId);
  expect(["a", "b", "c"].map((name) => readFileSync(join(worktree.path, name), "utf8"))).toEqual([
    "new\n",
    "new\n",
    "new\n",
  ]);
});

test("a temporary folder stays while another task's worktree has its repository there", async ({ cockpit }) => {
  const owner = await cockpit.task("run", { command: "git init -q && git commit -q --allow-empty -m First" });
  const guest = await cockpit.run("Hi", { directory: owner.directory, worktree: true });
  expect((await cockpit.task("remove", owner.taskId)).warning).toContain(guest.taskId);
  expect((await cockpit.task("diff", guest.taskId)).files).toEqual([]);
});

test("reconnect puts a lost task's missing worktree back", async ({ cockpit }) => {
  const { taskId, worktree } = await cockpit.run("Hi", { directory: cockpit.repository(), worktree: true });
  await cockpit.stop();
  rmSync(worktree.path, { recursive: true });
  expect(await cockpit.task("reconnect", taskId)).toMatchObject({ readyForNextPrompt: true });
  expect((await cockpit.ask(taskId, steps({ shell: "cat README.md" }))).message).toBe("Hello\n");
});
