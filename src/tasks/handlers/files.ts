import { join, resolve } from "node:path";
import type { Handlers } from "../../contract/handler.ts";
import type { CheckedInput } from "../../contract/operations/index.ts";
import { confine, listFolder, readForPreview } from "../../workspace/browse.ts";
import { findTask } from "../find.ts";
import type { Services } from "../services.ts";

function pathInTask(services: Services, { taskId, path }: CheckedInput<"task.file">): Promise<string> {
  const { id, directory, projectId } = findTask(services, taskId);
  const projectFolders = projectId ? services.projects.find(projectId).folders : [];
  return confine(resolve(directory, path), [directory, ...projectFolders, join(services.paths.media, id)]);
}

export const fileHandlers = (services: Services): Handlers<"task.files" | "task.file"> => ({
  "task.files": async (input) => listFolder(await pathInTask(services, input)),
  "task.file": async (input) => readForPreview(await pathInTask(services, input)),
});
