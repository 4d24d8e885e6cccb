import { CockpitError } from "../contract/errors.ts";
import { refuseCompleted } from "../core/task/refusals.ts";
import type { Task } from "../core/task/task.ts";
import { type Committed, checkoutLock, commitFiles } from "../git/commit.ts";
import { isFolder } from "../git/folders.ts";
import type { Environment } from "../helpers/environment.ts";
import { checkoutOf } from "../tasks/checkpoints/place.ts";
import { startOf } from "../tasks/checkpoints/start.ts";
import type { Context } from "../tasks/context.ts";
import { followBranch } from "./checkpoints.ts";
import { withMarkedHooks } from "./commit-hooks.ts";
import { withPresentFiles } from "./compare.ts";

/** With `expect`, it refuses unless the files are that tree. */
export async function commitWork(
  context: Context,
  task: Task,
  environment: Environment,
  { message = task.name, expect }: { message?: string; expect?: string } = {},
): Promise<Committed> {
  if (!isFolder(task.directory)) refuseCompleted(task);
  const checkout = await checkoutOf(task, environment);
  return checkoutLock.hold(checkout.git.folder, () =>
    // A diff leaves large files out, so a commit of exactly what it showed must too.
    withPresentFiles(context, task, checkout, expect === undefined, async (scratch, files) => {
      if (expect !== undefined && expect !== files.tree) {
        throw new CockpitError(
          "changes_moved",
          `The files of task ${task.id} are no longer those of ${expect}. Look at \`cockpit task diff ${task.id}\` again.`,
        );
      }
      const start = await startOf(context, task, scratch, files);
      const { warnings, ...committed } = await withMarkedHooks(context, task.id, scratch, (marked) =>
        commitFiles(marked, files, message, start?.state),
      );
      await followBranch(context, task, checkout.git, { head: committed.commit, branch: committed.branch });
      return { ...committed, warnings: [...warnings, start?.warning] };
    }),
  );
}
