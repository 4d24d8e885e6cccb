// What a diff and a commit hold.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { startFleet } from "../automation/kit.ts";
import { expect, test, untilEnded } from "../kit/index.ts";
import { committedIn, diverge, rowsOf, runScript, sh, shell } from "./kit.ts";

const UNRESOLVED = { status: 3, code: "unresolved_conflicts" };

test("in a shared folder, a rename is committed whole, and the user's earlier deletion not at all", {
  tags: "quick",
}, async ({ cockpit }) => {
  const directory = cockpit.repository("repo", { "src/a": "a\n", deleted: "x\n", both: "1\n", staged: "1\n" });
  sh(cockpit, directory, "rm deleted; echo user >> both; echo 2 > staged; git add staged; echo 1 > staged");
  const { taskId } = await runScript(cockpit, "git mv src lib; echo agent >> both; touch staged", { directory });
  const diff = await cockpit.task("diff", taskId);
  expect(rowsOf(diff)).toEqual(["modified both", "renamed lib/a", "deleted src/a"]);
  expect(diff.diff).toContain(" user\n+agent");
  expect((await cockpit.task("diff", taskId, { uncommitted: true })).diff).toContain("+user\n+agent");
  expect(await cockpit.refusal("task", "commit", taskId)).toMatchObject({
    code: "changes_moved",
    error: expect.stringContaining(": both."),
  });
  expect(await cockpit.task("commit", taskId, { include: "both" })).toMatchObject({ committed: true });
  expect(committedIn(cockpit, directory)).toEqual(["M\tboth", "A\tlib/a", "D\tsrc/a"]);
  expect(cockpit.git(directory, "status", "--porcelain")).toBe("D deleted\nMM staged");
  expect(await cockpit.task("commit", taskId)).toMatchObject({ committed: false });
});

test("--expect commits exactly what the diff showed, or nothing", async ({ cockpit }) => {
  const { taskId, directory } = await runScript(cockpit, "echo 1 > a", {
    directory: cockpit.repository(),
    worktree: true,
  });
  const { tree } = await cockpit.task("diff", taskId);
  sh(cockpit, directory, "echo 2 > a");
  expect(await cockpit.refusal("task", "commit", taskId, { expect: tree })).toMatchObject({
    status: 3,
    code: "changes_moved",
  });
  sh(cockpit, directory, "echo 1 > a");
  const { commit } = await cockpit.task("commit", taskId, { expect: tree });
  expect([
    cockpit.git(directory, "rev-parse", `${commit}^{tree}`),
    cockpit.git(directory, "status", "--porcelain"),
  ]).toEqual([tree, ""]);
});

test("an open conflict is refused even once staged, and a merge whose files are resolved is concluded", async ({
  cockpit,
}) => {
  const repository = cockpit.repository();
  const { taskId, directory } = await cockpit.run("Hi", { directory: repository, worktree: true });
  diverge(cockpit, repository, directory);
  for (const script of ["git merge main || true", "git add ."]) {
    sh(cockpit, directory, script);
    expect(await cockpit.refusal("task", "commit", taskId)).toMatchObject({
      ...UNRESOLVED,
      error: expect.stringContaining("README.md"),
    });
  }
  sh(cockpit, directory, "git checkout -m README.md; echo both > README.md");
  expect(await cockpit.task("commit", taskId)).toMatchObject({ committed: true });
  expect(sh(cockpit, directory, "git status --porcelain; git rev-parse HEAD^2")).toBe(
    cockpit.git(repository, "rev-parse", "main"),
  );
  expect(rowsOf(await cockpit.task("diff", taskId))).toEqual(["modified README.md"]);
});

test.for([
  ["a rebase", "git rebase main || echo fixed > README.md"],
  ["a cherry-pick", "git cherry-pick main || true"],
  ["a stash that did not apply", "echo stashed > README.md; git stash; git reset --hard main; git stash pop || true"],
  ["a file that one side deleted", "git rm README.md; git commit -m Gone; git merge main || true"],
  ["a binary file", "printf 'a\\0' > README.md; git commit -am Binary; git merge main || true"],
])("%s is not committed as a success", async ([, script], { cockpit }) => {
  const repository = cockpit.repository();
  const { taskId, directory } = await cockpit.run("Hi", { directory: repository, worktree: true });
  diverge(cockpit, repository, directory);
  sh(cockpit, directory, script);
  expect(await cockpit.refusal("task", "commit", taskId)).toMatchObject(UNRESOLVED);
});

test("a Fleet node that ends at a conflict fails", async ({ cockpit }) => {
  const directory = cockpit.repository();
  sh(cockpit, directory, "git checkout -qb side; echo side > README.md; git commit -qam Side; git checkout -q main");
  const prompt = shell("echo ours > README.md; git commit -qam Ours; git merge side || true");
  const runId = await startFleet(cockpit, { merge: { prompt } }, {}, { directory });
  const { run } = await cockpit.ok("fleet", "wait", runId);
  expect(run).toMatchObject({
    status: "failed",
    nodes: [{ error: expect.stringContaining("Conflicts are still open") }],
  });
});

test.for(["merge --no-edit", "rebase"])(
  "the diff is the task's own after git %s, and after its work is merged",
  async (update, { cockpit }) => {
    const repository = cockpit.repository("repo", { shared: "1\n2\n3\n4\n5\n6\n7\n8\n9\n" });
    const others = (name: string) => sh(cockpit, repository, `echo x > ${name}; git add .; git commit -qm Other`);
    const { taskId, directory, worktree } = await runScript(cockpit, "echo 10 >> shared; git commit -qam Own", {
      directory: repository,
      worktree: true,
    });
    const changed = async () =>
      (await cockpit.task("diff", taskId)).files.map(({ path, additions }) => `${path} +${additions}`);
    sh(cockpit, repository, "{ echo 0; git show HEAD:shared; } > shared");
    others("first");
    // By hand, so that no checkpoint sees these commits before they are merged.
    sh(cockpit, directory, `git ${update} main; echo y > own; git add .; git commit -qm More`);
    sh(cockpit, repository, `git merge ${worktree.branch}`);
    expect(await changed()).toEqual(["own +1", "shared +1"]);
    others("second");
    sh(cockpit, directory, `git ${update} main`);
    expect(await changed()).toEqual(["own +1", "shared +1"]);
    expect(await cockpit.task("complete", taskId)).toMatchObject({ landed: true });
    sh(cockpit, repository, `git branch -d ${worktree.branch}`);
    expect(await changed()).toEqual(["own +1", "shared +1"]);
  },
);

test("a hook that fails leaves the index as it was, and one that edits the commit leaves it in step", async ({
  cockpit,
}) => {
  const directory = cockpit.repository();
  const { taskId } = await runScript(
    cockpit,
    "echo staged > README.md; git add .; echo later > README.md; echo x > new",
    { directory },
  );
  const index = readFileSync(join(directory, ".git/index"));
  cockpit.file("repo/.git/hooks/pre-commit", "#!/bin/sh\necho not tidy >&2; exit 1\n", 0o755);
  expect(await cockpit.refusal("task", "commit", taskId)).toMatchObject({
    code: "git_failed",
    error: expect.stringContaining("not tidy"),
  });
  expect(readFileSync(join(directory, ".git/index"))).toEqual(index);
  cockpit.file("repo/.git/hooks/pre-commit", "#!/bin/sh\necho tidy > new; git add new\n");
  await cockpit.task("commit", taskId);
  expect(sh(cockpit, directory, "git status --porcelain; git show HEAD:new; git fsck --no-dangling")).toBe("tidy");
});

test("complete ends a commit hook that hangs, and its git", async ({ cockpit }) => {
  const { taskId } = await runScript(cockpit, "touch a", { directory: cockpit.repository(), worktree: true });
  const pids = join(cockpit.work, "pids");
  cockpit.file(
    "repo/.git/hooks/pre-commit",
    `#!/bin/sh\necho $$ $PPID > ${pids}.new; mv ${pids}.new ${pids}; exec sleep 600\n`,
    0o755,
  );
  const commit = cockpit.refusal("task", "commit", taskId);
  await expect.poll(() => existsSync(pids)).toBe(true);
  expect(await cockpit.task("complete", taskId)).toMatchObject({ rescueRef: expect.any(String) });
  for (const pid of readFileSync(pids, "utf8").split(" ")) await untilEnded(Number(pid));
  expect((await commit).status).toBe(1);
});

test("no odd path breaks a diff, a commit or a rewind", async ({ cockpit }) => {
  const repository = cockpit.repository("repo", {
    "was-file": "x",
    "was-folder/a": "x",
    ".gitattributes": "broken filter=broken\n",
  });
  sh(cockpit, repository, "git config filter.broken.clean false; git config filter.broken.required true");
  const script = `git init -q sub; touch sub/inner broken ./-rf 'q"\\' ':(glob)*' "$(printf 'new\\nline')"; mkfifo pipe; mkdir .GIT; touch .GIT/x
    rm -r was-file was-folder; mkdir was-file; touch was-file/a; ln -s /etc was-folder
    ${process.platform === "linux" ? `touch "$(printf 'caf\\351')"` : ""}`;
  const { taskId, directory } = await runScript(cockpit, script, { directory: repository, worktree: true });
  const diff = await cockpit.task("diff", taskId);
  expect(diff.leftOut).toEqual(
    expect.arrayContaining([
      { path: "sub", why: "repository" },
      { path: "broken", why: "unreadable" },
    ]),
  );
  expect(diff.files.map(({ path }) => path)).toEqual(
    expect.arrayContaining(["-rf", ":(glob)*", "new\nline", 'q"\\', "was-file/a", "was-folder"]),
  );
  const listing = sh(cockpit, directory, "find . | sort | od -c");
  await cockpit.task("rewind", taskId, { to: 0 });
  expect(sh(cockpit, directory, "git status --porcelain -uno; cat was-file was-folder/a")).toBe("xx");
  await cockpit.task("rewind", taskId, { undo: true });
  expect(sh(cockpit, directory, "find . | sort | od -c")).toBe(listing);
  expect(await cockpit.task("commit", taskId)).toMatchObject({
    warning: expect.stringContaining("sub (a repository of its own)"),
  });
  expect(cockpit.git(directory, "rev-parse", "HEAD^{tree}")).toBe(diff.tree);
});

test.for([
  ["has no commit yet", "rm -rf .git out in; git init -q; mkdir in"],
  ["uses SHA-256", "rm -rf .git; git init -q --object-format=sha256; git add .; git commit -qm First"],
  ["is sparse", "git sparse-checkout set --sparse-index in"],
  [
    "is a shallow, partial clone",
    "git config uploadpack.allowFilter true; mv .git ../origin; rm -r in out; git clone -q --depth 1 --filter=blob:none file://$PWD/../origin .",
  ],
  ["has a split index and a detached HEAD", "git update-index --split-index; git checkout -q --detach"],
  ["stores CRLF and ignores modes", "git config core.autocrlf true; git config core.fileMode false"],
])("a checkout that %s has its diff, rewind and commit", async ([, script], { cockpit }) => {
  const directory = cockpit.repository("re:po", { "in/a": "1\r\n", "out/b": "2\n" });
  sh(cockpit, directory, script);
  const { taskId } = await runScript(cockpit, "printf 'more\\r\\n' >> in/a", { directory });
  const diff = await cockpit.task("diff", taskId);
  expect(diff.files).toMatchObject([{ path: "in/a", additions: 1, deletions: 0 }]);
  await cockpit.task("rewind", taskId, { to: 0 });
  expect(cockpit.git(directory, "status", "--porcelain")).toBe("");
  await cockpit.task("rewind", taskId, { undo: true });
  await cockpit.task("commit", taskId);
  expect(sh(cockpit, directory, "git status --porcelain; git rev-parse HEAD^{tree}")).toBe(diff.tree);
});

test("Cockpit's own home is no part of a repository that holds it", async ({ cockpit }) => {
  sh(cockpit, cockpit.machine.root, "git init -q; printf '/*\\n!/cockpit\\n!/work\\n' > .git/info/exclude");
  const { taskId } = await runScript(cockpit, "touch made", {});
  expect(rowsOf(await cockpit.task("diff", taskId))).toEqual(["added work/made"]);
  rmSync(join(cockpit.machine.root, ".git"), { recursive: true });
});
