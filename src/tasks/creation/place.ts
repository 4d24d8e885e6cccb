// Where a new task works.

import { join } from "node:path";
import { errorFor } from "../../contract/sentences/index.ts";
import type { Project } from "../../contract/views.ts";
import type { TaskId, Workplace } from "../../core/task/task.ts";
import type { Sandbox } from "../../core/workspace/sandbox.ts";
import { headOf } from "../../git/branches.ts";
import { requireFolder, temporaryFolderFor } from "../../git/folders.ts";
import { Git } from "../../git/git.ts";
import { planWorktree, type Recipe, type WorktreePlan } from "../../git/worktrees.ts";
import type { Environment } from "../../helpers/environment.ts";
import { guardedFor } from "../../processes/sandbox/guard.ts";
import type { Services } from "../services.ts";
import { type Fork, planForkWorktree } from "./fork.ts";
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
    throw errorFor(
      "directory_not_in_project",
      "folder_not_in_project",
      { folder, project: project.name, folders: project.folders.join(", ") },
      "directory",
    );
  }
  return { folder, project: project ?? projects.containing(folder) };
}

/** What a sandboxed agent wrote in .cockpit/worktree.json is never read. */
const keptRecipeOf = (sandbox: Sandbox | undefined): Recipe | undefined =>
  sandbox && (sandbox.recipe ?? { source: "/", copy: [], setup: null, submodules: "none" });

export interface Place {
  directory: string;
  projectId: string | null;
  workplace: Workplace;
  worktreePlan?: WorktreePlan;
}

function inWorktree(worktreePlan: WorktreePlan, projectId: string | null): Place {
  const { directory, worktree, recipe, keepsBranch } = worktreePlan;
  const madeBranch = keepsBranch ? undefined : worktree.branch;
  const workplace: Workplace = { kind: "worktree", worktree, pendingSetup: recipe.setup, rescueRef: null, madeBranch };
  return { directory, projectId, workplace, worktreePlan };
}

export async function choosePlace(
  services: Services,
  input: CreateInput,
  id: TaskId,
  environment: Environment,
  fork: Fork | null,
): Promise<Place> {
  const purpose = input.directory === "master" ? "master" : input.studio;
  if (purpose)
    return {
      directory: services.managedFolders.pathFor(purpose, id),
      projectId: null,
      workplace: { kind: "managed", purpose },
    };
  const { base, branch } = input;
  const path = join(services.paths.worktrees, id);
  const request = { path, defaultBranch: `cockpit/${id}`, base, branch, recipe: keptRecipeOf(input.within) };
  if (fork?.checkpoint) {
    const forked = { ...request, recipe: request.recipe ?? keptRecipeOf(fork.source.sandbox) };
    return inWorktree(
      await planForkWorktree(fork.source, fork.checkpoint, forked, guardedFor(fork.source, environment)),
      fork.source.projectId,
    );
  }
  const source = sourceOf(services, input);
  if (!source)
    return { directory: temporaryFolderFor(id, environment), projectId: null, workplace: { kind: "temporary" } };
  const git = new Git(source.folder, environment);
  const projectId = source.project?.id ?? null;
  if (!input.worktree)
    return { directory: source.folder, projectId, workplace: { kind: "given", baseCommit: await headOf(git) } };
  return inWorktree(await planWorktree(git, request), projectId);
}
