// Making a task's worktree, at its creation or again when it is resumed.
import { cp, mkdir, rm } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import * as z from "zod";
import { CockpitError } from "../contract/errors.ts";
import type { Worktree } from "../contract/views.ts";
import { messageOf } from "../helpers/errors.ts";
import { KeyedLock } from "../helpers/keyed-lock.ts";
import { readConfigFile } from "./config-file.ts";
import { isFolder } from "./folders.ts";
import type { Git } from "./git.ts";

const insideRepository = z.string().regex(/^(?!\/|:|(.*\/)?\.\.(\/|$))./, "must be a path inside the repository");

const recipeSchema = z.strictObject({
  $schema: z.string().optional(),
  copy: z.array(insideRepository).default([]),
  setup: z.string().nullish(),
});

/** Git's own locks fail rather than wait, so changes to one repository's worktrees take turns. */
export const repositoryLock = new KeyedLock();

export interface Recipe {
  /** The checkout whose ignored files are copied. */
  source: string;
  copy: string[];
  setup: string | null;
}

export function readRecipe(source: string): Recipe {
  const recipe = readConfigFile(join(source, ".cockpit", "worktree.json"), recipeSchema);
  return { source, copy: recipe?.copy ?? [], setup: recipe?.setup?.trim() || null };
}

export interface WorktreePlan {
  worktree: Worktree;
  directory: string;
  recipe: Recipe;
  warning?: string;
}

/** A linked worktree may be removed before this one is, so the main checkout stands for the repository. */
async function repositoryOf(git: Git): Promise<string> {
  const [own, common = ""] = (
    await git.run("rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir")
  ).split("\n");
  if (own === common) return git.folder;
  return basename(common) === ".git" ? dirname(common) : common;
}

/** Makes every check, and changes nothing. */
export async function planWorktree(git: Git, path: string, branch: string): Promise<WorktreePlan> {
  const top = git.in(await git.requireTopFolder());
  const baseCommit = await top.commitOf("HEAD");
  if (!baseCommit) {
    throw new CockpitError(
      "not_a_git_repository",
      `${top.folder} has no commit for a worktree to start from. Make one.`,
    );
  }
  const isDirty = (await top.run("status", "--porcelain")) !== "";
  return {
    worktree: { path, branch, repository: await repositoryOf(top), baseCommit },
    directory: join(path, relative(top.folder, git.folder)),
    recipe: readRecipe(top.folder),
    warning: isDirty ? `Uncommitted changes in ${top.folder} are not in the worktree.` : undefined,
  };
}

async function copyIgnored(git: Git, { source, copy }: Recipe, path: string): Promise<void> {
  if (copy.length === 0) return;
  const files = await git
    .in(source)
    .entries("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", ...copy);
  for (const file of files) await cp(join(source, file), join(path, file), { recursive: true, verbatimSymlinks: true });
}

/** Git keeps a worktree registered, and its branch taken, after its folder is deleted. */
async function freeBranch(main: Git, { path, branch }: Worktree): Promise<void> {
  await main.ask("worktree", "remove", "--force", path);
  const holder = await main.run("for-each-ref", "--format=%(worktreepath)", `refs/heads/${branch}`);
  if (holder === "") return;
  if (!isFolder(holder)) return void (await main.run("worktree", "remove", "--force", holder));
  throw new CockpitError(
    "git_failed",
    `The branch ${branch} is checked out in ${holder}, and git gives a branch one worktree. Free it there, then try again.`,
  );
}

/** Creates the branch at `startPoint` unless it exists. */
export async function addWorktree(git: Git, plan: WorktreePlan, startPoint: string): Promise<void> {
  const { path, branch, repository } = plan.worktree;
  const main = git.in(repository);
  await repositoryLock.hold(repository, async () => {
    const exists = await main.commitOf(`refs/heads/${branch}`);
    if (exists) await freeBranch(main, plan.worktree);
    await main.run("worktree", "add", "--quiet", ...(exists ? [path, branch] : ["-b", branch, path, startPoint]));
  });
  await mkdir(plan.directory, { recursive: true });
  await copyIgnored(git, plan.recipe, path);
}

/** Brings rescued work back as uncommitted changes. Returns a warning if it does not apply cleanly. */
export async function applyRescue(git: Git, rescueRef: string): Promise<string | undefined> {
  try {
    await (await git.withIdentity()).run("merge", "--squash", "--ff", "--quiet", rescueRef);
    await git.run("reset", "--quiet");
    return undefined;
  } catch (error) {
    return `The work in ${rescueRef} did not apply cleanly, and is still there. ${messageOf(error)}`;
  }
}

/** For a worktree that was made for a command which then failed, and so holds no work. */
export async function discardWorktree(
  git: Git,
  { path, branch, repository }: Worktree,
  keepsBranch = false,
): Promise<void> {
  const main = git.in(repository);
  await repositoryLock.hold(repository, async () => {
    await rm(path, { recursive: true, force: true });
    await main.ask("worktree", "remove", "--force", "--force", path);
    if (!keepsBranch) await main.ask("branch", "--delete", "--force", branch);
  });
}
