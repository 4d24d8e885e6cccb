// A worktree's branch and target, the repositories that it can be made in, and what becomes of it.
import { spawnSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "../kit/index.ts";
import { diverge, filesIn, rowsOf, runScript, sh, shell } from "./kit.ts";

test("--base and --branch choose the start, the target and the branch", { tags: "quick" }, async ({ cockpit }) => {
  const directory = cockpit.repository();
  sh(
    cockpit,
    directory,
    "git checkout -qb release; touch r; git add r; git commit -qm R; git tag v1; git checkout -qb begun; touch b; git add b; git commit -qm B; git checkout -q main",
  );
  const flags = { directory, worktree: true };
  const release = cockpit.git(directory, "rev-parse", "release");
  expect((await cockpit.run("Hi", { ...flags, base: "release", branch: "fix/a" })).worktree).toMatchObject({
    branch: "fix/a",
    target: "release",
    baseCommit: release,
  });
  const fromTag = await cockpit.run("Hi", { ...flags, base: "v1" });
  expect([fromTag.worktree.target, (await cockpit.task("diff", fromTag.taskId)).files]).toEqual(["main", []]);
  const existing = await cockpit.run("Hi", { ...flags, base: "release", branch: "begun" });
  expect(rowsOf(await cockpit.task("diff", existing.taskId))).toEqual(["added b"]);
  for (const wrong of [{ base: "nowhere" }, { branch: "main" }, { branch: "a..b" }, { branch: "x", worktree: false }]) {
    const refusal = await cockpit.refusal("task", "create", {
      instruction: "Hi",
      agentType: "stand-in",
      ...flags,
      ...wrong,
    });
    expect(refusal).toMatchObject({ code: "invalid_argument" });
  }
});

test("a renamed branch is followed, and one that was merged and deleted starts again from the target", async ({
  cockpit,
}) => {
  const repository = cockpit.repository();
  const { taskId, directory } = await cockpit.run("Hi", { directory: repository, worktree: true });
  sh(cockpit, directory, "git branch -m fix/price; touch a; git add a; git commit -qm A");
  expect(await cockpit.task("complete", taskId)).toMatchObject({
    worktree: { branch: "fix/price" },
    landed: false,
    warning: "The work has not landed: main does not hold the change on fix/price.",
  });
  await cockpit.task("resume", taskId);
  expect(sh(cockpit, directory, "git branch --show-current; ls")).toBe("fix/price\nREADME.md\na");
  await cockpit.task("complete", taskId);
  sh(
    cockpit,
    repository,
    "git merge -q fix/price; git branch -d fix/price; touch later; git add later; git commit -qm Later",
  );
  expect((await cockpit.task("resume", taskId)).warning).toContain("starts again from main");
  expect([Object.keys(filesIn(directory)), rowsOf(await cockpit.task("diff", taskId))]).toEqual([
    ["README.md", "a", "later"],
    ["added a"],
  ]);
});

test("edits that a stopped rebase has set aside are kept", async ({ cockpit }) => {
  const repository = cockpit.repository("repo", { "README.md": "Hello\n", notes: "old\n" });
  const { taskId, directory } = await cockpit.run("Hi", { directory: repository, worktree: true });
  diverge(cockpit, repository, directory);
  sh(cockpit, directory, "echo precious > notes; git rebase --autostash main || true");
  const [ref] = /refs\/\S+-autostash/.exec((await cockpit.task("complete", taskId)).warning)!;
  expect(cockpit.git(repository, "show", `${ref}:notes`)).toBe("precious");
  await cockpit.task("resume", taskId);
  expect(sh(cockpit, directory, "git rebase --abort 2>&1; cat notes")).toContain("precious");
});

test("a folder that cannot be deleted is named, and the work still comes back", async ({ cockpit, skip }) => {
  const repository = cockpit.repository("repo", { ".gitignore": "__pycache__\n" });
  const script =
    "echo work > a; mkdir -p __pycache__/read-only __pycache__/stuck; touch __pycache__/read-only/x __pycache__/stuck/x; chmod 555 __pycache__/read-only";
  const { taskId, directory } = await runScript(cockpit, script, { directory: repository, worktree: true });
  // Root can delete anything but a file that is marked as immutable.
  if (spawnSync("chattr", ["+i", join(directory, "__pycache__/stuck/x")]).status !== 0) skip();
  const { rescueRef, warning } = await cockpit.task("complete", taskId);
  const [leftover] = readdirSync(dirname(directory));
  sh(cockpit, dirname(directory), `chattr -i ${leftover}/__pycache__/stuck/x`);
  expect([cockpit.git(repository, "show", `${rescueRef}:a`), warning]).toEqual([
    "work",
    expect.stringContaining(`${leftover} could not be deleted`),
  ]);
  await cockpit.task("resume", taskId);
  expect(filesIn(directory).a).toBe("work");
});

test("a wiped worktree gets its last checkpoint back, and a wiped temporary folder a warning", async ({ cockpit }) => {
  const inWorktree = await runScript(cockpit, "echo work > a", { directory: cockpit.repository(), worktree: true });
  const [full, empty] = [
    await runScript(cockpit, "touch a", { directory: undefined }),
    await cockpit.run("Hi", { directory: undefined }),
  ];
  const warnings = [];
  for (const { taskId, directory } of [inWorktree, full, empty]) {
    if (taskId !== empty.taskId) rmSync(directory, { recursive: true });
    // Removing the worktree would put its last checkpoint in a rescue ref.
    await cockpit.task("complete", taskId, { keepWorktree: taskId === inWorktree.taskId });
    warnings.push((await cockpit.task("resume", taskId)).warning);
  }
  expect(warnings).toEqual([
    expect.stringContaining("last checkpoint"),
    expect.stringContaining("had been deleted"),
    undefined,
  ]);
  expect(filesIn(inWorktree.directory).a).toBe("work");
});

test("a submodule is filled, its edits are named, and it holds the worktree only while it has work", async ({
  cockpit,
}) => {
  const [library, repository] = [cockpit.repository("library", { lib: "1\n" }), cockpit.repository()];
  sh(
    cockpit,
    repository,
    `git -c protocol.file.allow=always submodule -q add ${library} sub; git -C sub checkout -q --detach; git -C sub commit -q --allow-empty -m Local; git commit -qam Sub`,
  );
  const { taskId, directory, report, warning } = await runScript(cockpit, "cat sub/lib; echo 2 > sub/lib", {
    directory: repository,
    worktree: true,
  });
  expect([report.message, warning, cockpit.git(join(directory, "sub"), "remote", "get-url", "origin")]).toEqual([
    "1\n",
    undefined,
    library,
  ]);
  const named = { warning: expect.stringContaining("sub (a submodule with changes inside it)") };
  expect(await cockpit.task("diff", taskId)).toMatchObject({ ...named, files: [{ path: "sub" }] });
  expect(await cockpit.task("commit", taskId)).toMatchObject({ ...named, committed: false });
  expect((await cockpit.task("complete", taskId)).warning).toMatch(/stays.*sub is a submodule with changes/);
  sh(cockpit, directory, "git -C sub checkout -q lib");
  await cockpit.task("complete", taskId);
  expect([existsSync(directory), cockpit.git(repository, "worktree", "list").split("\n").length]).toEqual([false, 1]);
});

test("a worktree is made despite a failing hook, a branch named cockpit, or a bare repository", async ({ cockpit }) => {
  const repository = cockpit.repository();
  sh(cockpit, repository, "git branch cockpit; git clone -q --bare . ../bare.git");
  chmodSync(cockpit.file("repo/.git/hooks/post-checkout", "#!/bin/sh\nneeds-set-up\n"), 0o755);
  for (const directory of [repository, join(cockpit.work, "bare.git")]) {
    const { taskId, worktree, warning = "" } = await runScript(cockpit, "touch a", { directory, worktree: true });
    expect([worktree.branch, worktree.target, warning.includes("post-checkout")]).toEqual([
      `cockpit-${taskId}`,
      "main",
      directory === repository,
    ]);
    await cockpit.task("commit", taskId);
    await cockpit.task("complete", taskId);
    expect([existsSync(worktree.path), rowsOf(await cockpit.task("diff", taskId))]).toEqual([false, ["added a"]]);
  }
});

test.for(["complete", "remove"])(
  "after %s, a worktree that another task uses goes with its last user",
  async (verb, { cockpit }) => {
    const repository = cockpit.repository();
    const owner = await cockpit.run("Hi", { directory: repository, worktree: true });
    const guests = [
      await cockpit.run("Hi", { directory: owner.directory }),
      await cockpit.run("Hi", { directory: owner.directory }),
    ];
    await cockpit.task(verb, owner.taskId);
    await cockpit.task(verb, guests[0].taskId);
    await cockpit.ask(guests[1].taskId, shell("echo late > a"));
    const [ref] = /refs\/cockpit\/rescue\/[\w-]+/.exec((await cockpit.task(verb, guests[1].taskId)).warning)!;
    expect([existsSync(owner.directory), cockpit.git(repository, "show", `${ref}:a`)]).toEqual([false, "late"]);
  },
);

test("a shell that exits by itself lets the worktree go, unless its owner was resumed", async ({ cockpit }) => {
  const owner = await cockpit.run("Hi", { directory: cockpit.repository(), worktree: true });
  for (const isResumed of [true, false]) {
    const guest = await cockpit.task("run", { command: "read line", directory: owner.directory });
    await cockpit.task("complete", owner.taskId);
    if (isResumed) await cockpit.task("resume", owner.taskId);
    expect(await cockpit.ask(guest.taskId, "bye")).toMatchObject({ status: "completed" });
    await expect.poll(() => existsSync(owner.directory)).toBe(isResumed);
  }
});
