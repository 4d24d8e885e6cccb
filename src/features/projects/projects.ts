import { randomBytes } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { CockpitError, invalidArgument } from "../../contract/errors.ts";
import type { CheckedInput, Handlers } from "../../contract/handler.ts";
import type { projects as projectOperations } from "../../contract/operations/projects.ts";
import { errorFor } from "../../contract/sentences/index.ts";
import type { Project } from "../../contract/views.ts";
import { canonical, requireFolder } from "../../git/folders.ts";
import { isInside } from "../../helpers/files.ts";
import { DocumentStore } from "../../store/database.ts";
import { releaseFromProject, type Services } from "../../tasks/index.ts";

export class Projects extends DocumentStore<Project> {
  protected readonly table = "projects";
  protected notFound = (project: string): Error =>
    errorFor("project_not_found", "no_such_project", { project }, "project");

  withId(id: string | null): Project | null {
    return this.get(id ?? "") ?? null;
  }

  override find(idOrName: string): Project {
    const named = this.get(idOrName) ? [] : this.all().filter(({ name }) => name === idOrName);
    if (named.length <= 1) return named[0] ?? super.find(idOrName);
    const ids = named.map(({ id }) => id).join(", ");
    throw new CockpitError(
      "project_ambiguous",
      `Several projects are named ${idOrName}: ${ids}. Use one of these ids.`,
    );
  }

  /** The project with the deepest folder that contains this one. On a tie, the oldest project wins. */
  containing(directory: string): Project | null {
    const candidates = this.all().flatMap((project) =>
      project.folders
        .filter((folder) => isInside(directory, folder))
        .map((folder) => ({ project, depth: folder.length })),
    );
    return candidates.sort((one, other) => other.depth - one.depth)[0]?.project ?? null;
  }
}

const requireFolders = (paths: string[]): string[] => [...new Set(paths.map((path) => requireFolder(path)))];

function updatedFolders(project: Project, input: CheckedInput<"project.update">): string[] {
  const { folders, primaryFolder, addFolders = [], removeFolders = [] } = input;
  if (folders && addFolders.length + removeFolders.length > 0) {
    throw invalidArgument(
      "--folder replaces all folders, so it conflicts with --add-folder and --remove-folder. Use one way.",
    );
  }
  const removed = removeFolders.map(canonical);
  const unknown = removed.find((folder) => !project.folders.includes(folder));
  if (unknown) {
    throw new CockpitError(
      "directory_not_in_project",
      `${unknown} is not a folder of ${project.name}. See \`cockpit project get ${project.id}\`.`,
    );
  }
  const kept = folders ? requireFolders(folders) : project.folders.filter((folder) => !removed.includes(folder));
  const updated = new Set([
    ...requireFolders(primaryFolder ? [primaryFolder] : []),
    ...kept,
    ...requireFolders(addFolders),
  ]);
  if (updated.size === 0) throw errorFor("invalid_argument", "project_needs_folder", {}, "folders");
  return [...updated];
}

export const projectHandlers = (services: Services, projects: Projects): Handlers<keyof typeof projectOperations> => ({
  "project.create": ({ name, folders = [] }, call) =>
    call.once(() => {
      const id = `prj_${randomBytes(4).toString("hex")}`;
      const managed = join(services.paths.projects, id);
      if (folders.length === 0) mkdirSync(managed, { recursive: true });
      return projects.add({ id, name, folders: requireFolders(folders.length > 0 ? folders : [managed]) });
    }),
  "project.list": () => projects.all(),
  "project.get": ({ project }) => projects.find(project),
  "project.update": (input, call) =>
    call.once(() => {
      const { project: reference, ...changes } = input;
      const project = projects.find(reference);
      if (Object.keys(changes).length === 0)
        throw invalidArgument("Nothing to change. See `cockpit project update --help`.");
      return projects.update(project.id, { name: input.name ?? project.name, folders: updatedFolders(project, input) });
    }),
  "project.remove": (input, call) =>
    call.once(() => {
      const project = projects.find(input.project);
      projects.delete(project.id);
      releaseFromProject(services, project.id);
      return project;
    }),
});
