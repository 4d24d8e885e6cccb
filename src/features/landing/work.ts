// What the steps of one job work with.
import type { WorktreeWorkspace } from "../../core/workspace/workspace.ts";
import type { Checkout } from "../../git/plumbing/checkout.ts";
import type { Services } from "../../tasks/index.ts";
import type { LandingResult, Step, StoredLanding } from "./store.ts";

export interface Work {
  services: Services;
  job: StoredLanding;
  /** The job's own folder, for its verifications. */
  folder: string;
  /** The worktree. Its `usersGit` marks the processes that it starts, such as hooks, so that a cancel can end them. */
  checkout: Checkout;
  signal: AbortSignal;
  /** The step that an earlier daemon stored, and may have half done. */
  resumed: Step;
}

export type StepOf<Kind extends Step["kind"]> = Extract<Step, { kind: Kind }>;

/** Undefined for a Fleet run that never made its worktree. */
export function workspaceOf({ services, job }: Pick<Work, "services" | "job">): WorktreeWorkspace | undefined {
  const workspace = services.records.workspaces.get(job.workspaceId);
  return workspace?.kind === "worktree" ? workspace : undefined;
}

export const ending = (outcome: LandingResult): Step => ({ kind: "end", outcome });

export const blocked = (message: string): LandingResult => ({ status: "blocked", message });

export const headOf = ({ checkout }: Work): Promise<string> => checkout.git.run("rev-parse", "HEAD");
