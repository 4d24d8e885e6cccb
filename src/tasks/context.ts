import type { HomePaths } from "../contract/home.ts";
import type { Project, Report } from "../contract/views.ts";
import type { ManagedPurpose, Task, TaskId } from "../core/task.ts";
import type { Settings } from "../settings/settings.ts";
import type { News } from "./news.ts";
import type { Records } from "./records.ts";
import type { Unit } from "./unit.ts";

/** The features that tasks lean on. The daemon hands them in. */
export interface Features {
  projects: {
    find(idOrName: string): Project;
    withId(id: string | null): Project | null;
    containing(directory: string): Project | null;
  };
  systemPromptNamed(name: string): string;
  /** Returns the name as tasks store it, or refuses an unknown one. */
  browserIdentityNamed(name: string): string;
  managedFolders: {
    pathFor(purpose: ManagedPurpose, taskId: TaskId): string;
    /** Makes the folder and writes its instructions. Safe to repeat. */
    furnish(purpose: ManagedPurpose, directory: string): void;
  };
  /** Each is called inside the transaction that stores a report, with the task as that report left it. */
  reportObservers: ((unit: Unit, task: Task, report: Report) => void)[];
}

export interface Context extends Features {
  records: Records;
  paths: HomePaths;
  settings: Settings;
  news: News;
  log(message: string, error: unknown): void;
}
