import { join, resolve } from "node:path";
import type { Handlers } from "../../contract/handler.ts";
import type { CheckedInput } from "../../contract/operations/index.ts";
import { confine, findFiles, listFolder, readForPreview } from "../../git/browse.ts";
import { Git } from "../../git/git.ts";
import { environmentOf } from "../environment.ts";
import { findTask } from "../find.ts";
import type { Services } from "../services.ts";
import { folderHandlers } from "./folder-choice.ts";

export function pathInTask(services: Services, { taskId, path }: CheckedInput<"task.file">): Promise<string> {
  const {
    id,
    workspace: { directory },
    projectId,
  } = findTask(services, taskId);
  const projectFolders = projectId ? services.projects.find(projectId).folders : [];
  return confine(resolve(directory, path), [directory, ...projectFolders, join(services.paths.media, id)]);
}

export const fileHandlers = (
  services: Services,
): Handlers<"task.files" | "task.find-files" | "task.file" | "folder.list" | "folder.recent"> => ({
  ...folderHandlers(services),
  async "task.find-files"({ taskId, part }, call) {
    const task = findTask(services, taskId);
    const git = new Git(task.workspace.directory, await environmentOf(services, task, call));
    return { paths: await findFiles(git, task.workspace.directory, part) };
  },
  "task.files": async (input) => listFolder(await pathInTask(services, input)),
  "task.file": async (input) => readForPreview(await pathInTask(services, input)),
});
