// What the steps of a landing or an update share.

import { errorFor, sentence } from "../../contract/sentences/index.ts";
import { joinSentences, SaidError } from "../../contract/sentences/said.ts";
import type { WorktreeWorkspace } from "../../core/workspace/workspace.ts";
import { checkoutLock } from "../../git/commit.ts";
import type { Files } from "../../git/files.ts";
import type { Git } from "../../git/git.ts";
import type { Checkout } from "../../git/plumbing/checkout.ts";
import type { PathChange } from "../../git/plumbing/trees.ts";
import type { Services } from "../../tasks/index.ts";
import { commitChange } from "../../workspaces/commit.ts";
import { keepOverwritten } from "../../workspaces/kept.ts";
import type { Step, StoredLanding } from "./store.ts";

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

/** It throws for a Fleet run that never made its worktree. */
export function workspaceOf({ services, job }: Pick<Work, "services" | "job">): WorktreeWorkspace {
  const workspace = services.records.workspaces.get(job.workspaceId);
  if (workspace?.kind === "worktree") return workspace;
  throw new SaidError(sentence("worktree_and_branch_gone"));
}

/** The worktree is opened by the first step that needs it. */
export type StepContext = Omit<Work, "checkout"> & Partial<Work>;

export const headOf = ({ checkout }: Work): Promise<string> => checkout.git.run("rev-parse", "HEAD");

export async function tipOf(git: Git, target: string): Promise<string> {
  const tip = await git.commitOf(`refs/heads/${target}`);
  if (tip) return tip;
  throw errorFor("invalid_argument", "target_branch_missing", { target }, "into");
}

/** This also concludes a merge whose files are resolved. */
export async function commitAll(work: Work, message: string): Promise<string> {
  const { services, job, checkout } = work;
  function messageFor({ branch, operation }: Files): string {
    if (branch === job.target) throw errorFor("invalid_argument", "worktree_on_target", { target: job.target });
    return operation === "merge" ? mergeMessage(work) : message;
  }
  const { commit, warnings } = await checkoutLock.hold(checkout.git.folder, () =>
    commitChange(services, workspaceOf(work), checkout, {}, messageFor),
  );
  job.warning ||= joinSentences(...warnings);
  return commit;
}

export const mergeMessage = ({ job }: Work): string => `Merge ${job.target} into ${job.worktree.branch}`;

/** For a merge that makes these changes in a checkout. */
export async function sparing<Result>(
  { services, job }: Work,
  checkout: Checkout,
  changes: PathChange[],
  merge: () => Promise<Result>,
): Promise<Result> {
  const settle = await keepOverwritten(services, job.workspaceId, checkout, changes);
  try {
    return await merge();
  } finally {
    job.warning = joinSentences(job.warning, await settle());
  }
}
