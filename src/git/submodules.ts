// The submodules of a checkout.

import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { Recipe } from "../contract/recipe.ts";
import { type Said, saidOf, sentence } from "../contract/sentences/index.ts";
import { canonical } from "./folders.ts";
import type { Git } from "./git.ts";
import { shown } from "./plumbing/checkout.ts";
import { isSubmodule, type PathChange } from "./plumbing/trees.ts";

/** A remote ref at the commit that Cockpit checked out, so that it is not taken for unpushed work. */
const START_REF = "refs/remotes/cockpit/start";

export async function pointersIn(git: Git): Promise<Map<string, string>> {
  if (!existsSync(join(git.folder, ".gitmodules"))) return new Map();
  const listing = await git.output(["ls-files", "--stage", "-z"]);
  const entries = [...listing.matchAll(/(?<=^|\0)160000 (\w+) 0\t([^\0]+)/g)];
  return new Map(entries.map(([, commit = "", path = ""]) => [path, commit]));
}

/** Needs no network, and finds a commit that was never pushed. */
async function cloneFromSource(git: Git, source: string, commit: string): Promise<void> {
  await git.run("clone", "--quiet", "--no-checkout", "--origin=origin", "--", source, ".");
  await git.run("checkout", "--quiet", "--detach", commit);
  const url = await git.in(source).ask("remote", "get-url", "origin");
  if (url) await git.run("remote", "set-url", "--", "origin", url);
}

const isFilled = (folder: string): boolean => existsSync(join(folder, ".git"));

const quietly = (git: Git): Git => git.withoutHooks().with({ GIT_TERMINAL_PROMPT: "0" });

/** Where submodules come from. `only` keeps a sandboxed agent's .gitmodules from being followed. */
export type SubmoduleSource = Pick<Recipe, "source" | "submodules">;

async function fill(
  git: Git,
  path: string,
  commit: string,
  { source, submodules: only }: SubmoduleSource,
): Promise<Said[]> {
  const [folder, original] = [join(git.folder, path), join(source, path)];
  const inside = git.in(folder).withoutRecordedCheckout();
  const isAtHand = only !== "none" && isFilled(original) && (await git.in(original).commitOf(commit));
  if (isAtHand) await cloneFromSource(inside, original, commit);
  else if (only) throw new Error(NOT_SAFE);
  else await git.run("--literal-pathspecs", "submodule", "update", "--quiet", "--init", "--", path);
  if (!isFilled(folder)) return [];
  await inside.run("update-ref", START_REF, commit);
  return fillSubmodules(inside, { source: original, submodules: only });
}

const NOT_SAFE = "That is not safe after a sandboxed task has worked. Run `git submodule update` there.";

/** Fills a new worktree's submodules, from the source checkout where that has them. Returns any warnings. */
export async function fillSubmodules(git: Git, origin: SubmoduleSource): Promise<Said[]> {
  const warnings: Said[] = [];
  for (const [path, commit] of await pointersIn(quietly(git))) {
    const failed = (error: unknown): Said[] => [sentence("submodule_not_filled", { path, detail: saidOf(error) })];
    warnings.push(...(await fill(quietly(git), path, commit, origin).catch(failed)));
  }
  return warnings;
}

/** What `git init` and `git clone` write. Many other settings name a program for git to run. */
const PLAIN_SETTING =
  /^(core\.(repositoryformatversion|filemode|bare|logallrefupdates|worktree|ignorecase|precomposeunicode)|remote\..+\.(url|fetch)|branch\..+\.(remote|merge)|submodule\..+\.(url|active)|user\.(name|email))$/;

/** Null if it is not filled. It throws for one that a sandboxed agent has made unsafe to look into. */
export async function openSubmodule(outer: Git, path: string): Promise<Git | null> {
  const folder = join(outer.folder, path);
  if (!isFilled(folder) || canonical(folder) !== join(canonical(outer.folder), path)) return null;
  const git = quietly(outer.in(folder)).with({ GIT_DIR: join(folder, ".git"), GIT_WORK_TREE: folder });
  const settings = git.isGuarded ? await git.entries("config", "--local", "--list", "--name-only", "-z") : [];
  if (!settings.every((name) => PLAIN_SETTING.test(name))) throw new Error(NOT_SAFE);
  return git;
}

async function move(
  outer: Git,
  path: string,
  commit: string,
  origin: SubmoduleSource,
  isOthers: boolean,
): Promise<Said[]> {
  const git = await openSubmodule(outer, path);
  if (!git) {
    await mkdir(join(outer.folder, path), { recursive: true });
    return fill(quietly(outer), path, commit, origin);
  }
  const head = await git.commitOf("HEAD");
  if (head === commit) return [];
  const original = join(origin.source, path);
  const remotes = [
    ...(isFilled(original) && origin.submodules !== "none" ? [original] : []),
    ...(git.isGuarded ? [] : ["origin"]),
  ];
  for (const remote of remotes)
    if (!(await git.commitOf(commit))) await git.ask("fetch", "--quiet", "--", remote, commit);
  // A commit that only HEAD holds would be lost.
  if (head && (await isOnlyHere(git, head))) await git.run("update-ref", `refs/cockpit/left/${head}`, head);
  await git.run("checkout", "--quiet", "--no-overwrite-ignore", "--detach", commit);
  if (isOthers && !(await git.commitOf(`refs/cockpit/left/${commit}`))) await git.run("update-ref", START_REF, commit);
  const inside = quietly(outer.in(git.folder)).withoutRecordedCheckout();
  return git.isGuarded ? [] : followPointers(inside, { ...origin, source: original }, await pointersIn(inside));
}

/** Checks each submodule out at its commit, by default the index's. Returns a warning for each that stays behind. */
export async function followPointers(
  git: Git,
  origin: SubmoduleSource,
  pointers?: Map<string, string>,
  isOthers = true,
): Promise<Said[]> {
  const warnings: Said[] = [];
  for (const [path, commit] of pointers ?? (await pointersIn(git))) {
    const failed = (error: unknown): Said[] => [
      sentence("submodule_behind", { path: join(git.folder, path), detail: saidOf(error) }),
    ];
    warnings.push(...(await move(git, path, commit, origin, isOthers).catch(failed)));
  }
  return warnings;
}

/** The commits that these changes move submodules to. */
export const pointersAfter = (changes: PathChange[]): Map<string, string> =>
  new Map(changes.flatMap(({ path, after }) => (after && isSubmodule(after) ? [[shown(path), after.slice(7)]] : [])));

/** Whether the submodule is still at the commit that Cockpit checked out, so that nobody chose it. */
export async function isAtStart(outer: Git, path: string, commit: string | undefined): Promise<boolean> {
  const git = await openSubmodule(outer, path).catch(() => null);
  return git !== null && (await git.commitOf(START_REF)) === commit;
}

const isOnlyHere = async (git: Git, ...tips: string[]): Promise<boolean> =>
  (await git.ask("rev-list", "--max-count=1", ...tips, "--not", "--remotes")) !== "";

/** Those whose commit neither a remote has, nor the submodule of the `source` checkout. */
export async function strandedPointers(outer: Git, pointers: Map<string, string>, source?: string): Promise<string[]> {
  const stranded: string[] = [];
  for (const [path, commit] of pointers) {
    const isInSource = source && isFilled(join(source, path)) && (await outer.in(join(source, path)).commitOf(commit));
    const git = isInSource ? null : await openSubmodule(outer, path);
    if (git && (await git.commitOf(commit)) && (await isOnlyHere(git, commit))) stranded.push(path);
  }
  return stranded;
}

/** Changes, or commits that exist nowhere else. */
export async function hasOwnWork(git: Git): Promise<boolean> {
  const tips = [
    "--branches",
    "--glob=refs/stas[h]",
    "--glob=refs/cockpit/left",
    ...((await git.commitOf("HEAD")) ? ["HEAD"] : []),
  ];
  return (
    (await isOnlyHere(git, ...tips)) || (await git.ask("status", "--porcelain", "--untracked-files=normal")) !== ""
  );
}

/** `git add` also makes a pointer of any repository that it finds, which nobody could then fill. */
export async function isDeclared(git: Git, tree: string, path: string): Promise<boolean> {
  const settings = await git.ask("config", "--blob", `${tree}:.gitmodules`, "-z", "--get-regexp", "\\.path$");
  return settings?.includes(`\n${path}\0`) ?? false;
}
