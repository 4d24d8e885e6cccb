// Pushing a branch.

import { CockpitError } from "../contract/errors.ts";
import { errorFor, joinLines, saidOf, sentence } from "../contract/sentences/index.ts";
import type { Git } from "./git.ts";

/** The remote that a branch follows. A dot stands for the repository itself. */
export async function upstreamRemoteOf(git: Git, branch: string | null): Promise<string | null> {
  const remote = branch && (await git.ask("config", `branch.${branch}.remote`));
  return remote && remote !== "." ? remote : null;
}

/** As git chooses, with the target's remote in place of the branch's own while that has none. */
export async function pushRemoteOf(git: Git, branch: string, target: string | null): Promise<string> {
  const all = await git.lines("remote");
  const remote =
    (await git.ask("config", `branch.${branch}.pushRemote`)) ??
    (await git.ask("config", "remote.pushDefault")) ??
    (await upstreamRemoteOf(git, branch)) ??
    (await upstreamRemoteOf(git, target)) ??
    (all.length === 1 ? all[0] : all.find((name) => name === "origin"));
  if (remote) return remote;
  throw errorFor("git_failed", "no_remote");
}

/** Never by force, and only this branch, whatever the user's settings would add. */
export async function push(git: Git, remote: string, branch: string): Promise<void> {
  const ref = `refs/heads/${branch}`;
  try {
    await git
      .with({ GIT_TERMINAL_PROMPT: "0" })
      .run("push", "--quiet", "--no-follow-tags", "--set-upstream", "--", remote, `${ref}:${ref}`);
  } catch (error) {
    const { reason, values } = error instanceof CockpitError ? error.particulars : {};
    const detail = String(values?.detail)
      .replace(/^hint:.*\n?/gm, "")
      .trim();
    const cause =
      reason === "git_command_failed"
        ? sentence(reason, { operation: "push", worktree: git.folder, detail })
        : saidOf(error);
    const advice = /fetch first|non-fast-forward/.test(detail)
      ? `${remote} has commits on ${branch} that the worktree lacks. Run \`git pull --no-rebase ${remote} ${branch}\` there`
      : "Mend that";
    throw new CockpitError("git_failed", joinLines(cause, `The work is committed. ${advice}, then push again.`));
  }
}

/** Fetches the remote's copy of a branch's target, and returns its ref. No local branch moves. */
export async function fetchTarget(git: Git, branch: string, target: string): Promise<string> {
  const remote = (await upstreamRemoteOf(git, target)) ?? (await pushRemoteOf(git, branch, target));
  const ref = `refs/remotes/${remote}/${target}`;
  const flags = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"];
  await git.with({ GIT_TERMINAL_PROMPT: "0" }).run("fetch", ...flags, "--", remote, `+refs/heads/${target}:${ref}`);
  return ref;
}
