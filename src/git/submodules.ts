// Repositories inside a worktree.

import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join, relative } from "node:path";
import { type Said, saidOf, sentence } from "../contract/sentences/index.ts";
import type { Git } from "./git.ts";

/** A remote ref at the submodule's first commit, so that `hasOwnWork` does not take that commit for unpushed work. */
const START_REF = "refs/remotes/cockpit/start";

/** Needs no network, and finds a commit that was never pushed. */
async function cloneFromSource(git: Git, source: string, commit: string): Promise<void> {
  await git.run("clone", "--quiet", "--no-checkout", "--origin=origin", "--", source, ".");
  await git.run("checkout", "--quiet", "--detach", commit);
  const url = await git.in(source).ask("remote", "get-url", "origin");
  if (url) await git.run("remote", "set-url", "--", "origin", url);
}

/** Fills a new worktree's submodules, from the `source` checkout where that has them. Returns any warnings. */
export async function fillSubmodules(git: Git, source: string, only?: "local" | "none"): Promise<Said[]> {
  if (!existsSync(join(git.folder, ".gitmodules"))) return [];
  const quiet = git.withoutHooks().with({ GIT_TERMINAL_PROMPT: "0" });
  const listing = await quiet.output(["ls-files", "--stage", "-z"]);
  const warnings: Said[] = [];
  for (const [, commit = "", path = ""] of listing.matchAll(/(?<=^|\0)160000 (\w+) 0\t([^\0]+)/g)) {
    const [folder, original] = [join(git.folder, path), join(source, path)];
    const inside = quiet.in(folder).withoutRecordedCheckout();
    try {
      const isAtHand =
        only !== "none" && existsSync(join(original, ".git")) && (await quiet.in(original).commitOf(commit));
      if (isAtHand) await cloneFromSource(inside, original, commit);
      else if (only)
        throw new Error("That is not safe after a sandboxed task has worked. Run `git submodule update` there.");
      else await quiet.run("--literal-pathspecs", "submodule", "update", "--quiet", "--init", "--", path);
      if (!existsSync(join(inside.folder, ".git"))) continue;
      await inside.run("update-ref", START_REF, commit);
      warnings.push(...(await fillSubmodules(inside, original, only)));
    } catch (error) {
      warnings.push(sentence("submodule_not_filled", { path, detail: saidOf(error) }));
    }
  }
  return warnings;
}

async function* repositoriesUnder(folder: string): AsyncGenerator<string> {
  for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
    if (entry.name === ".git") yield folder;
    else if (entry.isDirectory()) yield* repositoriesUnder(join(folder, entry.name));
  }
}

/** What `git init` and `git clone` write. Many other settings name a program for git to run. */
const PLAIN_SETTING =
  /^(core\.(repositoryformatversion|filemode|bare|logallrefupdates|worktree)|remote\..+\.(url|fetch)|branch\..+\.(remote|merge)|submodule\..+\.(url|active)|user\.(name|email))$/;

async function hasOwnWork(given: Git): Promise<boolean> {
  const git = given.withoutHooks().with({ GIT_DIR: join(given.folder, ".git"), GIT_WORK_TREE: given.folder });
  // Some tools leave a file named .git that is no repository.
  if ((await git.ask("rev-parse", "--git-dir")) === null) return false;
  // A sandboxed agent may have made this repository. One that is not safe to look into is kept.
  const settings = git.isGuarded ? await git.entries("config", "--local", "--list", "--name-only", "-z") : [];
  if (!settings.every((name) => PLAIN_SETTING.test(name))) return true;
  const tips = ["--branches", "--glob=refs/stas[h]", ...((await git.commitOf("HEAD")) ? ["HEAD"] : [])];
  const unpushed = await git.ask("rev-list", "--max-count=1", ...tips, "--not", "--remotes");
  return unpushed !== "" || (await git.ask("status", "--porcelain", "--untracked-files=normal")) !== "";
}

/** The first repository inside the folder, ignored or not, with changes or commits that exist nowhere else. */
export async function nestedRepositoryWithWork(git: Git): Promise<string | undefined> {
  for await (const folder of repositoriesUnder(git.folder)) {
    if (folder !== git.folder && (await hasOwnWork(git.in(folder)))) return relative(git.folder, folder);
  }
  return undefined;
}
