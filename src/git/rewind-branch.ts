// Where a rewind puts a worktree's branch and HEAD.
import type { Worktree } from "../contract/views.ts";
import { holderOf, targetCommits } from "./branches.ts";
import type { FileState } from "./files.ts";
import type { Git } from "./git.ts";

export interface HeadMove {
  /** Null detaches HEAD. */
  branch: string | null;
  /** The branch's commit when the plan was made. Null if it does not exist. */
  from: string | null;
  to: string | null;
}

interface Past {
  /** The commits that were made in the worktree. */
  own: string[];
  /** A squashed landing leaves no trace of these commits in the target. */
  landedTip?: string;
}

/** The checkpoint's branch, under the name that it has now. */
async function branchFor(git: Git, { branch }: FileState): Promise<string | null> {
  if (!branch || (await git.commitOf(`refs/heads/${branch}`))) return branch;
  const renaming = ["--fixed-strings", `--grep-reflog=renamed refs/heads/${branch} to `];
  const entry = await git.ask(
    "log",
    "--walk-reflogs",
    "--branches",
    "--no-show-signature",
    "--format=%gD",
    ...renaming,
  );
  return /^(?:refs\/heads\/)?(.+)@\{/.exec(entry ?? "")?.[1] ?? branch;
}

async function obstacleTo(
  git: Git,
  worktree: Worktree,
  move: HeadMove,
  { own, landedTip }: Past,
): Promise<string | undefined> {
  const { branch, from, to } = move;
  const holder = branch && (await holderOf(git, branch));
  if (holder && holder !== git.folder) return `${branch} is checked out in ${holder}`;
  if (!branch || !from || from === to) return undefined;
  if (!to) return "there was no commit then";
  if (branch === worktree.target) return `${branch} is the task's target`;
  const landed = landedTip && (await git.commitOf(landedTip));
  const targets = [...(await targetCommits(git, worktree)), ...(landed ? [landed] : [])];
  const dropped = await git.lines("rev-list", from, "--not", to);
  const onlyHere = new Set(await git.lines("rev-list", from, "--not", to, ...targets, "--remotes"));
  const shared = dropped.find((commit) => own.includes(commit) && !onlyHere.has(commit));
  return shared && `its commit ${shared.slice(0, 12)} was pushed or has landed`;
}

/** `obstacle` says why the branch must stay where it is. */
export async function planHead(
  git: Git,
  worktree: Worktree,
  { now, target, ...past }: { now: FileState; target: FileState } & Past,
): Promise<{ move: HeadMove; obstacle?: string }> {
  const tipOf = async (branch: string | null): Promise<string | null> =>
    branch ? git.commitOf(`refs/heads/${branch}`) : now.head;
  const branch = await branchFor(git, target);
  const move = { branch, from: await tipOf(branch), to: target.head };
  const obstacle = await obstacleTo(git, worktree, move, past);
  if (!obstacle) return { move };
  // A stopped rebase has detached HEAD. The rewind abandons it, so HEAD returns to the worktree's branch.
  const staying = now.branch ?? (now.operation ? worktree.branch : null);
  const tip = await tipOf(staying);
  return { move: { branch: staying, from: tip, to: tip }, obstacle };
}

/** Safe to repeat. It fails if someone else has moved the branch since the plan. */
export async function moveHead(git: Git, { branch, from, to }: HeadMove): Promise<void> {
  const reason = ["-m", "cockpit: rewind"];
  if (!branch) {
    if (to) await git.run("update-ref", ...reason, "--no-deref", "HEAD", to);
    return;
  }
  const ref = `refs/heads/${branch}`;
  if (to && (await git.commitOf(ref)) !== to) await git.run("update-ref", ...reason, ref, to, from ?? "");
  if ((await git.branch()) !== branch) await git.run("symbolic-ref", ...reason, "HEAD", ref);
}
