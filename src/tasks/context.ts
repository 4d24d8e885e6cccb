import type { HomePaths } from "../contract/home.ts";
import type { Project } from "../contract/views.ts";
import type { Settings } from "../settings/settings.ts";
import type { News } from "./news.ts";
import type { Records } from "./records.ts";

/** The features that tasks lean on. The daemon hands them in. */
export interface Features {
  projects: {
    find(idOrName: string): Project;
    withId(id: string | null): Project | null;
    containing(directory: string): Project | null;
  };
  systemPromptNamed(name: string): string;
}

export interface Context extends Features {
  records: Records;
  paths: HomePaths;
  settings: Settings;
  news: News;
  log(message: string, error: unknown): void;
}
