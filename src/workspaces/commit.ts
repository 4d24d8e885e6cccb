// Committing a workspace's work. A commit's hooks may hang, so they are marked, and releasing the workspace ends them.

import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { CockpitError } from "../contract/errors.ts";
import { errorFor } from "../contract/sentences/index.ts";
import type { Workspace, WorkspaceId } from "../core/workspace/workspace.ts";
import { type Committed, checkoutLock, commitFiles } from "../git/commit.ts";
import type { Checkout } from "../git/plumbing/checkout.ts";
import { type Environment, MARK_VARIABLE } from "../helpers/environment.ts";
import { endTree, markOf } from "../keeper/process-tree.ts";
import { baselineOf, checkoutOf, checkpointFolderOf, followBranch, withPresentFiles } from "./checkpoints.ts";
import type { WorkspaceContext } from "./store.ts";

/** It exists while a commit runs, also one that a dead daemon began. */
const flagFileOf = (context: WorkspaceContext, id: WorkspaceId): string =>
  join(checkpointFolderOf(context, id).path, "committing");

async function withMarkedHooks<Result>(
  flagFile: string,
  checkout: Checkout,
  work: (marked: Checkout) => Promise<Result>,
): Promise<Result> {
  mkdirSync(dirname(flagFile), { recursive: true, mode: 0o700 });
  writeFileSync(flagFile, "");
  try {
    return await work({ ...checkout, usersGit: checkout.usersGit.with({ [MARK_VARIABLE]: markOf(flagFile) }) });
  } finally {
    rmSync(flagFile, { force: true });
  }
}

export async function endCommit(context: WorkspaceContext, id: WorkspaceId): Promise<void> {
  const flagFile = flagFileOf(context, id);
  if (existsSync(flagFile)) await endTree(markOf(flagFile), null);
  rmSync(flagFile, { force: true });
}

/** With `expect`, it refuses unless the files are that tree. */
export async function commitWork(
  context: WorkspaceContext,
  workspace: Workspace,
  environment: Environment,
  { message, expect }: { message: string; expect?: string },
): Promise<Committed> {
  const { id } = workspace;
  const checkout = await checkoutOf(workspace, environment);
  return checkoutLock.hold(checkout.git.folder, () =>
    // A diff leaves large files out, so a commit of exactly what it showed must too.
    withPresentFiles(context, workspace, checkout, expect === undefined, async (scratch, files) => {
      if (expect !== undefined && expect !== files.tree) {
        throw new CockpitError(
          "changes_moved",
          `The files of task ${id} are no longer those of ${expect}. Look at \`cockpit task diff ${id}\` again.`,
        );
      }
      const baseline = await baselineOf(context, workspace, scratch);
      if (baseline?.isUnknown && expect === undefined)
        throw errorFor("changes_moved", "commit_needs_review", { taskId: id });
      const committed = await withMarkedHooks(flagFileOf(context, id), scratch, (marked) =>
        commitFiles(marked, files, message, baseline?.state),
      );
      await followBranch(context, workspace, checkout.git, { head: committed.commit, branch: committed.branch });
      return committed;
    }),
  );
}
