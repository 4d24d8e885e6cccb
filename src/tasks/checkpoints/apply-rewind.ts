// The job that puts a rewind's files on the disk. It is repeated after a crash, so a rewind is never half done.

import { sentence } from "../../contract/sentences/index.ts";
import type { TaskId } from "../../core/task/task.ts";
import { listed } from "../../git/plumbing/paths.ts";
import { carryOut } from "../../git/rewind.ts";
import { messageOf } from "../../helpers/errors.ts";
import { attemptCheckpoint, checkoutOf, checkpointFolderOf, saveLatest } from "../../workspaces/checkpoints.ts";
import type { Context } from "../context.ts";
import type { RewindJob } from "../records.ts";
import type { RewindRecord } from "./store.ts";

export async function applyRewind(
  context: Context,
  taskId: TaskId,
  { number, gitEnvironment }: RewindJob,
): Promise<void> {
  const { tasks, history, database } = context.records;
  const [task, rewind] = [tasks.get(taskId), history.rewind(taskId, number)];
  if (!task || !rewind?.files || rewind.outcome) return;
  const environment = tasks.inputs(taskId).environment ?? gitEnvironment;
  const outcome: RewindRecord["outcome"] = {};
  try {
    const checkout = checkpointFolderOf(context, taskId).open(await checkoutOf(task.workspace, environment));
    const skipped = await carryOut(checkout, rewind.files.plan);
    if (skipped.length > 0) outcome.warning = sentence("changed_during_rewind", { files: listed(skipped) });
  } catch (error) {
    // A job that throws is tried again for ever, and would hold up all else that the task does.
    outcome.problem = messageOf(error);
  }
  const after = await attemptCheckpoint(context, task.workspace, environment);
  database.transaction(() => {
    saveLatest(context, taskId, after);
    history.saveRewind(taskId, { ...rewind, outcome });
  });
}
