// The shell commands with which the agent, or a person, works in the task's folder. Any of them may fail.
import { PRUNE_EVERYTHING } from "../kit.ts";
import type { Dice } from "./dice.ts";
import type { Setting } from "./shop.ts";

// Both a file and a folder are named work/d.
const path = (dice: Dice) =>
  `'${dice.pick("work/a", "work/b", "work/d", "work/d/x", "work/d/y", "work/sp ace", "work/é")}'`;

const append = (dice: Dice, ...files: string[]) => `echo ${dice.line("agent")} >> ${dice.pick(...files)}`;

const commit = (dice: Dice) => `git commit -m 'Work ${dice.line("agent")}'`;

// What the agent took over from a commit of the user's or of a merge would be its own work from then on.
const IF_AMENDABLE = "git log -1 --format=%s | grep -Eq '^(Work|First|Hi|Merge)' &&";
const IF_PLAIN_WORK = "git log -1 --format=%s --no-walk --max-parents=1 | grep -q ^Work &&";

const THERE_OR_BACK = 'git switch $(test "$(git branch --show-current)" = release && echo - || echo release)';

const edits = {
  write(dice: Dice) {
    const file = path(dice);
    return `mkdir -p "$(dirname ${file})"; rm -rf ${file}; echo ${dice.line("agent")} > ${file}`;
  },
  reshape: (dice: Dice) =>
    dice.pick(
      `rm -rf ${path(dice)}`,
      `mv ${path(dice)} ${path(dice)}`,
      `git mv ${path(dice)} ${path(dice)}`,
      `file=${path(dice)}; rm -rf "$file"; ln -s nowhere "$file"`,
    ),
  permissions: (dice: Dice) =>
    dice.pick(`chmod +x ${path(dice)}`, `chmod ${dice.pick(600, 755)} ${dice.pick("work/a", "book.nb", "x.ign")}`),
  ignored: (dice: Dice) => `mkdir -p data; ${append(dice, "x.ign", "data/results")}`,
  gitignore: (dice: Dice) => dice.pick(": > .gitignore", "echo '*.ign' > .gitignore", "echo work/d >> .gitignore"),
  converted: (dice: Dice) =>
    dice.pick(
      `echo output ${dice.line("agent")} >> book.nb`,
      `printf '%s\\n' ${dice.line("agent")} output >> book.nb`,
      `printf '%s\\r\\n' ${dice.line("agent")} >> ${dice.pick("text.txt", "new.txt")}`,
      "printf 'text\\r\\n' > text.txt",
    ),
  large: (dice: Dice) => `echo ${dice.line("agent")} > large; dd if=/dev/null of=large bs=1048576 seek=51`,
  nested: (dice: Dice) =>
    `git init --template= nested; (cd nested; ${append(dice, "file")}; git add file; ${commit(dice)}; ${append(dice, "file")})`,
  // In a shared folder the rest is the user's.
  commit: (dice: Dice, { worktree }: Setting) =>
    dice.pick(
      `git add ${path(dice)}`,
      `git add -A work; ${commit(dice)} -- work`,
      worktree ? `git add -A -- . :!large :!nested :!lib; ${commit(dice)}` : `${commit(dice)} -- work`,
      `${IF_AMENDABLE} ${commit(dice)} --amend -- work`,
    ),
  stash: (dice: Dice, { worktree }: Setting) =>
    dice.pick(
      "git stash push -u -- work",
      worktree ? "git stash" : "git stash -- work",
      "git stash pop",
      "git stash clear",
    ),
  merge: (dice: Dice) =>
    `git merge ${dice.pick("--no-edit side-a", "--no-edit side-other", "--no-edit main", "--abort")}`,
  conflict: (dice: Dice) => `${append(dice, "work/a")}; ${commit(dice)} -- work/a; git merge --no-edit side-a`,
  prune: () => PRUNE_EVERYTHING,
  switch: (dice: Dice) =>
    dice.percent(70) ? THERE_OR_BACK : `git switch ${dice.pick("-", "--detach", `-c ${dice.line("agent")}`)}`,
  reset: (dice: Dice) =>
    dice.pick(
      `git reset --hard ${dice.pick("HEAD", "HEAD~1", "main")}`,
      `${IF_PLAIN_WORK} git reset ${dice.pick("--soft", "--mixed")} HEAD~1`,
    ),
  copied: (dice: Dice) => dice.pick(append(dice, ".env"), ": > .gitignore", `git add -f .env; ${commit(dice)} -- .env`),
  setUp: (dice: Dice) => `mkdir -p data; ${append(dice, "made", "lock", "data/seed")}`,
  verified: (dice: Dice) => dice.pick(append(dice, "verify.log"), append(dice, "broken"), "rm broken"),
  submodule: (dice: Dice) =>
    dice.pick(
      "git -C lib checkout agents",
      `git -C lib checkout agents; ${commit(dice)} -- lib`,
      `(cd lib; ${append(dice, "code")}; ${commit(dice)} -a)`,
      append(dice, "lib/code"),
    ),
  // The user has changed the first line of this file.
  usersFile: (dice: Dice) =>
    dice.percent(75) ? append(dice, "lines") : `text=$(sed 2s/.*/${dice.line("agent")}/ lines); echo "$text" > lines`,
};

type EditKind = keyof typeof edits;

/** A short story meets the cases in which two things interact only if it keeps to a few kinds of edit. */
export function editWeightsFor(dice: Dice, setting: Setting): Partial<Record<EditKind, number>> {
  const often = (likelihood: number, weight: number) => (dice.percent(likelihood) ? weight : 0);
  return {
    write: 5,
    commit: 3,
    reshape: often(50, 3),
    permissions: often(35, 3),
    ignored: often(40, 3),
    gitignore: often(35, 2),
    converted: often(40, 4),
    large: often(8, 3),
    nested: often(15, 2),
    stash: often(35, 3),
    merge: often(35, 3),
    conflict: often(12, 2),
    prune: often(20, 1),
    switch: setting.worktree ? often(25, 8) : 0,
    reset: setting.worktree ? often(30, 5) : 0,
    copied: setting.copy ? 2 : 0,
    setUp: setting.setup ? 3 : 0,
    verified: setting.verify ? 1 : 0,
    submodule: setting.submodule === "agent" ? 5 : 0,
    usersFile: setting.worktree ? 0 : 3,
  };
}

export const editOf = (kind: EditKind, dice: Dice, setting: Setting) => edits[kind](dice, setting);
