import { randomBytes } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { CockpitError, invalidArgument } from "../../contract/errors.ts";
import type { Handlers } from "../../contract/handler.ts";
import type { CheckedInput } from "../../contract/operations/index.ts";
import { errorFor } from "../../contract/sentences/index.ts";
import type { Project } from "../../contract/views.ts";
import { canonical, requireFolder } from "../../git/folders.ts";
import { isInside } from "../../helpers/files.ts";
import type { Database } from "../../store/database.ts";

export class Projects {
  constructor(private readonly database: Database) {}

  /** Oldest first. */
  all(): Project[] {
    return this.database.documents("SELECT body FROM projects ORDER BY rowid");
  }

  withId(id: string | null): Project | null {
    return this.database.document("SELECT body FROM projects WHERE id = ?", id) ?? null;
  }

  find(idOrName: string): Project {
    const byId = this.withId(idOrName);
    const matches = byId ? [byId] : this.all().filter(({ name }) => name === idOrName);
    const [project, another] = matches;
    if (!project) throw errorFor("project_not_found", "no_such_project", { project: idOrName }, "project");
    if (!another) return project;
    const ids = matches.map(({ id }) => id).join(", ");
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

  save(project: Project): Project {
    const sql = "INSERT INTO projects VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET body = excluded.body";
    this.database.run(sql, project.id, JSON.stringify(project));
    return project;
  }

  delete(id: string): void {
    this.database.run("DELETE FROM projects WHERE id = ?", id);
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
  const stranger = removed.find((folder) => !project.folders.includes(folder));
  if (stranger) {
    throw new CockpitError(
      "directory_not_in_project",
      `${stranger} is not a folder of ${project.name}. See \`cockpit project get ${project.id}\`.`,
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

interface Surroundings {
  managedRoot: string;
  /** Leaves the project's tasks in no project. */
  releaseTasks(projectId: string): void;
}

type Names = "project.create" | "project.list" | "project.get" | "project.update" | "project.remove";

export const projectHandlers = (projects: Projects, { managedRoot, releaseTasks }: Surroundings): Handlers<Names> => ({
  "project.create": ({ name, folders = [] }, call) =>
    call.once(() => {
      const id = `prj_${randomBytes(4).toString("hex")}`;
      const managed = join(managedRoot, id);
      if (folders.length === 0) mkdirSync(managed, { recursive: true });
      return projects.save({ id, name, folders: requireFolders(folders.length > 0 ? folders : [managed]) });
    }),
  "project.list": () => projects.all(),
  "project.get": ({ project }) => projects.find(project),
  "project.update": (input, call) =>
    call.once(() => {
      const { project: reference, ...changes } = input;
      const project = projects.find(reference);
      if (Object.keys(changes).length === 0)
        throw invalidArgument("Nothing to change. See `cockpit project update --help`.");
      return projects.save({
        id: project.id,
        name: input.name ?? project.name,
        folders: updatedFolders(project, input),
      });
    }),
  "project.remove": (input, call) =>
    call.once(() => {
      const project = projects.find(input.project);
      projects.delete(project.id);
      releaseTasks(project.id);
      return project;
    }),
});
