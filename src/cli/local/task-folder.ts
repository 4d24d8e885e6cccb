// `task path` and `task open`.
import { existsSync } from "node:fs";
import type { Client } from "../../client/client.ts";
import { CockpitError, toFailure } from "../../contract/errors.ts";
import type { Output } from "../../contract/operations/index.ts";
import { TASK_ID_VARIABLE } from "../../contract/variables.ts";
import { openInEditor } from "../editor.ts";
import { plain } from "../human/text.ts";
import { isAtTerminal, setExitStatus, writeOut } from "../json-output.ts";
import type { Invocation } from "../parse.ts";
import { findById, withIds } from "../task-names.ts";

export async function folderOf(client: Client, reference: string): Promise<Output<"task.path">> {
  const { id, directory } = await findById(client, reference);
  return { taskId: id, path: directory };
}

/** Made for `cd "$(cockpit path ID)"`: standard output gets the path or nothing, so standard error tells if a person called. */
export async function printPath(client: Client, given: Invocation): Promise<void> {
  try {
    const isPerson = process.stderr.isTTY && !process.env[TASK_ID_VARIABLE];
    const { values } = isPerson ? await withIds(client, given) : given;
    const { path } = await folderOf(client, String(values.taskId));
    writeOut(`${isAtTerminal() ? plain(path) : path}\n`);
  } catch (error) {
    const failure = toFailure(error);
    process.stderr.write(`Error (${failure.code}): ${plain(failure.error)}\n`);
    setExitStatus(failure, false);
  }
}

export async function openFolder(client: Client, reference: string): Promise<Output<"task.open">> {
  const { taskId, path } = await folderOf(client, reference);
  if (!existsSync(path)) {
    throw new CockpitError(
      "directory_not_found",
      `${path} is gone. \`cockpit diff ${taskId}\` may still show the work.`,
    );
  }
  openInEditor(path, `see \`cockpit path ${taskId}\``, path);
  return { taskId, path };
}
