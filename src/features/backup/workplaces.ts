// The work in the folders that Cockpit made for tasks.
import { basename, join } from "node:path";
import type { HomePaths } from "../../contract/home.ts";
import type { Environment } from "../../helpers/environment.ts";
import { messageOf } from "../../helpers/errors.ts";
import type { Records } from "../../tasks/index.ts";
import { entriesOf, isFolder } from "../../workspace/folders.ts";
import { Git } from "../../workspace/git.ts";
import { rescue } from "../../workspace/rescue.ts";
import { copyTree } from "./files.ts";
import { relocate } from "./relocate.ts";

const TEMPORARY = "temporary";

/** They move into the home, so that removing a restored task cannot delete the original's folder. */
export async function copyTemporaryFolders(copy: Records, { root }: HomePaths, draft: string): Promise<void> {
  for (const task of copy.tasks.list({}).filter(({ workplace }) => workplace.kind === "temporary")) {
    const directory = join(root, TEMPORARY, task.id);
    copy.tasks.save({ ...task, directory });
    if (!isFolder(task.directory)) continue;
    await copyTree(task.directory, join(draft, TEMPORARY, task.id));
    // Its children may work there too.
    relocate(copy.database, task.directory, directory);
  }
}

/** A worktree is part of its repository, so its uncommitted work is saved there, beside its branch. */
export async function rescueWorktrees(
  copy: Records,
  paths: HomePaths,
  environment: Environment,
): Promise<{ rescueRefs: string[]; warning?: string }> {
  const stamp = new Date().toISOString().replace(/\D/g, "");
  const rescueRefs: string[] = [];
  const warnings: string[] = [];
  for (const path of entriesOf(paths.worktrees).filter((entry) => !entry.endsWith(".removing"))) {
    const git = new Git(path, environment);
    const rescueRef = `refs/cockpit/backup/${stamp}/${basename(path)}`;
    const task = copy.tasks.get(basename(path));
    const workplace = task?.workplace.kind === "worktree" ? task.workplace : null;
    try {
      const branch = workplace?.worktree.branch ?? (await git.run("branch", "--show-current"));
      if (!(await rescue(git, branch, rescueRef))) continue;
    } catch (error) {
      warnings.push(`The uncommitted work in ${path} is not saved (${messageOf(error)}). Copy it by hand.`);
      continue;
    }
    rescueRefs.push(rescueRef);
    if (task && workplace) copy.tasks.save({ ...task, workplace: { ...workplace, rescueRef } });
  }
  return { rescueRefs, warning: warnings.join(" ") || undefined };
}
