// What the steps of one job work with.
import type { Task } from "../../core/task/task.ts";
import type { Checkout } from "../../git/plumbing/checkout.ts";
import type { Services } from "../../tasks/index.ts";
import type { Job, Outcome, Step } from "./job.ts";

export interface Work {
  services: Services;
  job: Job;
  /** The job's own folder, for its verifications. */
  folder: string;
  /** The worktree. Its `usersGit` marks the processes that it starts, such as hooks, so that a cancel can end them. */
  checkout: Checkout;
  signal: AbortSignal;
  /** The step that an earlier daemon stored, and may have half done. */
  resumed: Step;
}

export type StepOf<Kind extends Step["kind"]> = Extract<Step, { kind: Kind }>;

export const taskOf = ({ services, job }: Pick<Work, "services" | "job">): Task | undefined =>
  job.taskId ? services.records.tasks.get(job.taskId) : undefined;

export const ending = (outcome: Outcome): Step => ({ kind: "end", outcome });

export const blocked = (message: string): Outcome => ({ status: "blocked", message });

export const headOf = ({ checkout }: Work): Promise<string> => checkout.git.run("rev-parse", "HEAD");
