// Has files changed over several turns, goes back to one of them, and takes that back.
import { join } from "node:path";
import { filesIn } from "../evidence.mjs";
import { writeFile } from "../kit.mjs";
import { Task } from "./task.mjs";

/** Each leaves the same files however often it is begun, as a turn that is cut off is given again. */
const [FIRST_EDIT, ...LATER_EDITS] = [
  "echo one > readme; echo one > added; ln -sf added link",
  "echo two > added; chmod +x added; rm -f doomed; echo two > more",
  "rm -f link more; echo three > readme; echo back > doomed",
];

export async function rewind(user) {
  const { dice } = user;
  const isWorktree = dice.below(3) > 0;
  const place = { directory: user.makeRepository({ doomed: "Old\n" }), ...(isWorktree && { worktree: true }) };
  const task = await Task.create(user, "say", place, FIRST_EDIT);
  const look = () => ({
    files: filesIn(task.directory),
    head: user.git(task.directory, "rev-parse", "HEAD"),
    status: user.git(task.directory, "status", "--porcelain"),
  });
  const turns = [{ turn: (await task.finish()).turn, state: look() }];
  for (const edit of LATER_EDITS) {
    if (isWorktree && dice.below(2) === 0) {
      await task.call("commit");
      user.count("commits");
    }
    turns.push({ turn: (await task.do(edit)).turn, state: look() });
  }
  // In a shared folder, only the turns' own paths go back.
  if (isWorktree) writeFile(join(task.directory, "by-hand"), "Mine\n");

  const rewinds = [];
  async function goBack(input, wanted) {
    const { warning } = await task.call("rewind", input);
    rewinds.push({ input, wanted, found: look(), warning });
    user.count(input.undo ? "rewinds undone" : "rewinds");
  }
  const latest = look();
  const { turn, state } = dice.pick(turns.slice(0, -1));
  await goBack({ to: turn }, state);
  await goBack({ undo: true }, latest);
  await task.do();
  await task.complete();
  return { ...user.evidence(), rewinds };
}
