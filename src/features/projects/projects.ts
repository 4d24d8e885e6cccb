import { CockpitError } from "../../contract/errors.ts";
import { errorFor } from "../../contract/sentences/index.ts";
import type { Project } from "../../contract/views.ts";
import { isInside } from "../../helpers/paths.ts";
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
