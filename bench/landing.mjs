// What landing costs beside the same work in git alone.
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { AGENT, millisecondsOf, reportRatio, withCockpit } from "./kit.mjs";
import { makeRepository, pathOf } from "./repository.mjs";

const TASKS = 10;
const VERIFY = "true";

/** For each worktree: commit, merge, verify, see that no tracked file changed, and move the target. */
const SCRIPT = `for worktree in "$@"; do
  git -C "$worktree" add --all
  git -C "$worktree" commit --quiet --message Work
  git -C "$worktree" merge --quiet --no-edit main
  (cd "$worktree" && ${VERIFY})
  git -C "$worktree" diff --quiet HEAD
  git merge --quiet --ff-only "$(git -C "$worktree" rev-parse HEAD)"
done`;

async function measure(cockpit) {
  const git = makeRepository(cockpit);
  const flags = ["--agent-type", AGENT, "--directory", ".", "--worktree", "--verify", VERIFY, "--instruction", "Hello"];
  const tasks = Array.from({ length: TASKS }, () => cockpit.command("task", "run", ...flags, "--timeout", "600"));
  const folders = tasks.map(({ directory }) => directory);
  function change(round) {
    for (const [index, folder] of folders.entries()) {
      cockpit.execute("git", "-C", folder, "merge", "--quiet", "--ff-only", "main");
      // Git reads every file again that is as new as its index, and neither side is to pay for that.
      cockpit.execute("sh", "-c", 'sleep 1; git -C "$0" update-index --force-write-index --refresh', folder);
      appendFileSync(join(folder, pathOf(round * TASKS + index)), "More\n");
    }
    git("status");
  }
  change(0);
  const scripted = await millisecondsOf(() => cockpit.execute("sh", "-ec", SCRIPT, "sh", ...folders));
  change(1);
  const landed = await millisecondsOf(() =>
    cockpit.command("task", "land", ...tasks.map(({ id }) => id), "--check", "--timeout", "600"),
  );
  reportRatio("ten landings, against a script", [landed, scripted], 2);
}

export default () => withCockpit(measure);
