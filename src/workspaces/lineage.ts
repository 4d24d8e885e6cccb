// Keeps track of a worktree's branch, and of whose commits it holds.
import type { Workspace, WorkspaceId, WorktreeWorkspace } from "../core/workspace/workspace.ts";
import { type Lineage, lineageUpTo } from "../git/branches.ts";
import type { FileState } from "../git/files.ts";
import type { Git } from "../git/git.ts";
import type { WorkspaceContext } from "./store.ts";

export function lineageOf({ records: { workspaces } }: WorkspaceContext, given: WorktreeWorkspace): Lineage {
  const stored = workspaces.get(given.id);
  const { worktree, bases = [] } = stored?.kind === "worktree" ? stored : given;
  return { worktree, bases, own: workspaces.ownCommits(given.id) };
}

export const addBases = ({ records }: WorkspaceContext, id: WorkspaceId, commits: string[]): void =>
  records.workspaces.change(id, (present) => {
    if (present.kind !== "worktree" || commits.every((commit) => present.bases?.includes(commit))) return present;
    return { ...present, bases: [...new Set([...(present.bases ?? []), ...commits])] };
  });

/** Notes the branch that the worktree is really on, and the commits up to `head`. */
export async function followBranch(
  context: WorkspaceContext,
  workspace: Workspace,
  git: Git,
  { head, branch }: Pick<FileState, "head" | "branch">,
): Promise<void> {
  if (workspace.kind !== "worktree") return;
  const { database, workspaces } = context.records;
  const known = lineageOf(context, workspace);
  const { own, bases, worktree } = head ? await lineageUpTo(git, known, head) : known;
  const hasSwitched = branch !== null && branch !== worktree.branch;
  if (own.length === known.own.length && bases.length === known.bases.length && !hasSwitched) return;
  database.transaction(() => {
    workspaces.addOwnCommits(workspace.id, own);
    addBases(context, workspace.id, bases);
    workspaces.change(workspace.id, (present) =>
      hasSwitched && present.kind === "worktree" ? { ...present, worktree: { ...present.worktree, branch } } : present,
    );
  });
}
