// The daemon names a task by its id, and a person knows it by its name.
import { t } from "./index.ts";

export type TaskNames = ReadonlyMap<string, { name: string }>;

export function nameOfTask(id: string, tasks: TaskNames): string {
  const name = tasks.get(id)?.name;
  return name ? t('the task "{name}"', { name }) : t("another task");
}

export function nameOfDecider(by: string, tasks: TaskNames): string {
  if (by === "the user") return t("the user");
  return by.startsWith("task ") ? nameOfTask(by.slice("task ".length), tasks) : by;
}
