// Where a new task works.

import { join } from "node:path";
import { CockpitError } from "../../contract/errors.ts";
import type { Project } from "../../contract/views.ts";
import type { TaskId, Workplace } from "../../core/task.ts";
import type { Environment } from "../../helpers/environment.ts";
import { headOf } from "../../workspace/changes.ts";
import { requireFolder, temporaryFolderFor } from "../../workspace/folders.ts";
import { Git } from "../../workspace/git.ts";
import { planWorktree, type WorktreePlan } from "../../workspace/worktrees.ts";
import type { Services } from "../services.ts";
import type { CreateInput } from "./input.ts";

export function sourceOf(
  { projects }: Services,
  input: CreateInput,
): { folder: string; project: Project | null } | null {
  const project = input.project ? projects.find(input.project) : null;
  const given = input.directory ?? project?.folders[0];
  if (given === undefined) return null;
  const folder = requireFolder(given);
  if (project && !project.folders.includes(folder)) {
    throw new CockpitError(
      "directory_not_in_project",
      `${folder} is not a folder of ${project.name}. Use one of ${project.folders.join(", ")}, or add it with \`cockpit project update\`.`,
    );
  }
  return { folder, project: project ?? projects.containing(folder) };
}

interface Place {
  directory: string;
  projectId: string | null;
  workplace: Workplace;
  worktreePlan?: WorktreePlan;
}

export async function choosePlace(
  services: Services,
  input: CreateInput,
  id: TaskId,
  environment: Environment,
): Promise<Place> {
  const purpose = input.directory === "master" ? "master" : input.studio;
  if (purpose)
    return {
      directory: services.managedFolders.pathFor(purpose, id),
      projectId: null,
      workplace: { kind: "managed", purpose },
    };
  const source = sourceOf(services, input);
  if (!source)
    return { directory: temporaryFolderFor(id, environment), projectId: null, workplace: { kind: "temporary" } };
  const git = new Git(source.folder, environment);
  const projectId = source.project?.id ?? null;
  if (!input.worktree)
    return { directory: source.folder, projectId, workplace: { kind: "given", baseCommit: await headOf(git) } };
  const worktreePlan = await planWorktree(git, join(services.paths.worktrees, id), `cockpit/${id}`);
  const { directory, worktree, recipe } = worktreePlan;
  const workplace: Workplace = { kind: "worktree", worktree, pendingSetup: recipe.setup, rescueRef: null };
  return { directory, projectId, workplace, worktreePlan };
}
