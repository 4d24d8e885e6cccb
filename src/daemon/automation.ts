import type { HomePaths } from "../contract/home.ts";
import type { Services, TaskHandlers } from "../tasks/index.ts";
import type { Feature } from "./feature.ts";

export const managedFoldersIn = (paths: HomePaths): Services["managedFolders"] => ({
  pathFor: () => paths.root,
  furnish() {},
});

export function wireAutomation(_services: Services, _tasks: TaskHandlers): Feature<object> {
  return { handlers: {}, start() {}, async stop() {} };
}
