import type { Task } from "../../core/task/task.ts";
import { isInside } from "../../helpers/paths.ts";
import type { Context } from "../context.ts";

/** The project's other folders. A worktree's task is not given the checkout that it was set apart from. */
export function otherFoldersOf(
  { projects }: Context,
  { projectId, directory, workplace }: Pick<Task, "projectId" | "directory" | "workplace">,
): string[] {
  const isOriginal = (folder: string): boolean =>
    workplace.kind === "worktree" && isInside(folder, workplace.worktree.repository);
  return (projects.withId(projectId)?.folders ?? []).filter((folder) => folder !== directory && !isOriginal(folder));
}
