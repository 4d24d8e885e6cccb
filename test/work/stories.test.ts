// Random stories of real git between Cockpit's commands. A separate repository, fed by plain `git add`, is the judge.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import fc from "fast-check";
import type { Cockpit } from "../kit/cockpit.ts";
import { expect, fewOrMany, test } from "../kit/index.ts";
import { PRUNE_EVERYTHING, sh, shell } from "./kit.ts";

const STORIES = Number(process.env.GIT_STORIES ?? 4);
const SEED = Number(process.env.GIT_SEED ?? 20261226);

// Both a file and a folder are named work/d. Git's commands are confined to work/, as the rest is the user's.
const path = fc.constantFrom("work/a", "work/b", "work/d", "work/d/x", "work/d/y", "work/sp ace", "work/é");
const edit = fc.oneof(
  {
    weight: 4,
    arbitrary: fc
      .tuple(path, fc.nat())
      .map(([one, text]) => `mkdir -p "$(dirname '${one}')"; rm -rf '${one}'; echo ${text} > '${one}'`),
  },
  path.map((one) => `rm -rf '${one}'`),
  fc.tuple(path, path).map(([one, other]) => `mv '${one}' '${other}'`),
  fc.tuple(path, path).map(([one, other]) => `git mv '${one}' '${other}'`),
  path.map((one) => `chmod +x '${one}'`),
  path.map((one) => `rm -rf '${one}'; ln -s nowhere '${one}'`),
  path.map((one) => `git add '${one}'`),
  fc.constantFrom("git add -A work; git commit -m Work -- work", "git commit --amend -m Again -- work"),
  fc.constantFrom("git stash push -u -- work", "git stash pop", "git stash clear", PRUNE_EVERYTHING),
  fc.constantFrom(
    "git merge --no-edit side-a",
    "git merge --no-edit side-other",
    "git merge --no-edit main",
    "git merge --abort",
  ),
);
const script = fc
  .array(edit, { minLength: 1, maxLength: 5 })
  .map((edits) => `{ ${edits.join("; ")}; } >/dev/null 2>&1; true`);
const move = fc.oneof(
  { weight: 5, arbitrary: fc.record({ kind: fc.constant("turn"), script }) },
  { weight: 2, arbitrary: fc.record({ kind: fc.constant("byHand"), script }) },
  { weight: 4, arbitrary: fc.record({ kind: fc.constant("rewind"), pick: fc.nat(), isUndone: fc.boolean() }) },
  {
    weight: 3,
    arbitrary: fc.record({ kind: fc.constantFrom("commit", "commit", "completeAndResume", "targetMoves") }),
  },
);

const HISTORY = `git checkout -qb side-a; echo side > work/a; git commit -qam Side; git checkout -qb side-other main
  echo x > work/other; git add .; git commit -qm Other; git checkout -q main
  echo edited > mine-edited; rm mine-deleted; echo new > mine-new`;

class Story {
  /** The judge's tree before and after each turn, with HEAD after it. Turn 0 is the start. */
  private readonly turns: { before: string; after: string; head: string }[] = [];
  private readonly beforeRewinds = new Map<number, string>();
  private lastEditByHand = -1;
  private task;
  private usersWork: string;

  constructor(
    private readonly cockpit: Cockpit,
    private readonly repository: string,
    private readonly worktree: boolean,
  ) {}

  async begin(hasStaged: boolean) {
    const { cockpit, repository, worktree } = this;
    sh(
      cockpit,
      repository,
      `git init -q --bare ${repository}.judge; ${HISTORY}; ${hasStaged ? "git add mine-edited" : ""}`,
    );
    this.usersWork = this.usersWorkNow();
    this.task = await cockpit.run("Hi", { directory: repository, worktree });
    const tree = this.tree();
    for (const _turn of [0, 1]) this.turns.push({ before: tree, after: tree, head: this.head() });
  }

  async turn({ script }) {
    const before = this.tree();
    await this.cockpit.ask(this.task.taskId, shell(script));
    this.turns.push({ before, after: this.tree(), head: this.head() });
  }

  byHand({ script }) {
    sh(this.cockpit, this.task.directory, `set +e; ${script}`);
    this.lastEditByHand = this.turns.length - 1;
  }

  targetMoves() {
    if (this.worktree) sh(this.cockpit, this.repository, "echo more >> work/b; git commit -qm Others -- work/b");
  }

  async rewind({ pick, isUndone }) {
    const to = pick % this.turns.length;
    const [before, head] = [this.tree(), this.head()];
    const { reply } = await this.cockpit.exec("task", "rewind", this.task.taskId, { to });
    if (!reply.ok) {
      const mayRefuse =
        !this.worktree &&
        (reply.code === "unresolved_conflicts" || (reply.code === "changes_moved" && this.lastEditByHand >= to));
      expect([mayRefuse, this.tree()], reply.error).toEqual([true, before]);
      return;
    }
    this.beforeRewinds.set(reply.data.rewindNumber, before);
    if (this.worktree || this.lastEditByHand < to) expect(this.tree()).toBe(this.turns[to].after);
    // Edits by hand that a rewind leaves in place belong to no turn's checkpoint.
    else this.lastEditByHand = this.turns.length - 1;
    expect(this.head()).toBe(this.worktree ? this.turns[to].head : head);
    if (!isUndone) return;
    await this.cockpit.task("rewind", this.task.taskId, { undo: true });
    expect([this.tree(), this.head()]).toEqual([before, head]);
  }

  async commit() {
    const before = this.tree();
    const hasConflict = this.git("ls-files", "--unmerged") !== "" || this.git("ls-files", "--resolve-undo") !== "";
    const { reply } = await this.cockpit.exec("task", "commit", this.task.taskId);
    expect(this.tree()).toBe(before);
    if (reply.ok) expect(this.git("status", "--porcelain", "--", "work")).toBe("");
    else expect([reply.code, hasConflict], reply.error).toEqual(["unresolved_conflicts", true]);
  }

  async completeAndResume() {
    const before = this.tree();
    await this.cockpit.task("complete", this.task.taskId);
    sh(this.cockpit, this.repository, PRUNE_EVERYTHING);
    await this.cockpit.task("resume", this.task.taskId);
    expect(this.tree()).toBe(before);
  }

  async check() {
    const { tree, diff } = await this.cockpit.task("diff", this.task.taskId);
    const base = this.worktree ? this.forkPoint() : this.turns[0].after;
    expect({ tree, diff }).toEqual({ tree: this.tree(), diff: this.patch(base, tree) });
    expect(this.usersWorkNow()).toBe(this.usersWork);
  }

  /** Whatever was in a file at a turn or a rewind can still be had, after git has dropped all that it may. */
  async end() {
    const { cockpit, task } = this;
    sh(cockpit, task.directory, `git stash clear; ${PRUNE_EVERYTHING}; git fsck --no-dangling`);
    for (const [turn, { before, after }] of [...this.turns.entries()].slice(1)) {
      expect(await cockpit.task("diff", task.taskId, { turn })).toMatchObject({
        tree: after,
        diff: this.patch(before, after),
      });
    }
    for (const [beforeRewind, tree] of this.worktree ? this.beforeRewinds : []) {
      await cockpit.task("rewind", task.taskId, { beforeRewind });
      expect(this.tree()).toBe(tree);
    }
    await cockpit.task("remove", task.taskId);
  }

  private git(...args: string[]) {
    return this.cockpit.git(this.task.directory, ...args);
  }
  private head() {
    return this.git("rev-parse", "HEAD");
  }
  /** Amending the first commit leaves nothing in common with the target. */
  private forkPoint() {
    return sh(this.cockpit, this.task.directory, `git merge-base HEAD main || echo ${this.task.worktree.baseCommit}`);
  }
  private tree() {
    const judge = `git --git-dir=${this.repository}.judge --work-tree=.`;
    return sh(this.cockpit, this.task.directory, `${judge} read-tree --empty; ${judge} add --all; ${judge} write-tree`);
  }
  private patch(from: string, to: string) {
    const env = {
      ...this.cockpit.environment,
      GIT_ALTERNATE_OBJECT_DIRECTORIES: join(this.repository, ".git/objects"),
    };
    const args = ["-c", "core.quotePath=false", "diff", "--no-renames", from, to];
    return execFileSync("git", args, { cwd: `${this.repository}.judge`, env, encoding: "utf8" });
  }
  private usersWorkNow() {
    return sh(this.cockpit, this.repository, "cat mine-*; ls mine-*; git ls-tree HEAD | grep mine-");
  }
}

test.for([true, false])(
  "nothing is lost and every diff is git's own (worktree: %s)",
  { tags: "sampled", timeout: STORIES * 60_000 },
  async (worktree, { cockpit }) => {
    let count = 0;
    const property = fc.asyncProperty(
      fc.array(move, { minLength: 12, maxLength: 18 }),
      fc.boolean(),
      async (moves, hasStaged) => {
        const files = {
          "work/a": "a\n",
          "work/b": "b\n",
          "work/d/x": "x\n",
          "mine-edited": "1\n",
          "mine-deleted": "1\n",
        };
        const story = new Story(cockpit, cockpit.repository(`repo-${count++}`, files), worktree);
        await story.begin(hasStaged);
        for (const one of moves) {
          await story[one.kind](one);
          await story.check();
        }
        await story.end();
      },
    );
    await fc.assert(property, { seed: SEED, numRuns: fewOrMany(1, STORIES), endOnFailure: true });
  },
);
