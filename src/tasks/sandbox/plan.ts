// Whether a new task gets a sandbox, and what that one admits.

import { invalidArgument } from "../../contract/errors.ts";
import { errorFor } from "../../contract/sentences/index.ts";
import type { UiMode } from "../../contract/views.ts";
import type { Task } from "../../core/task/task.ts";
import { type Sandbox, type WritableFolder, writableFoldersOf } from "../../core/workspace/sandbox.ts";
import { canonical, repositoryAround } from "../../git/folders.ts";
import { Git } from "../../git/git.ts";
import { openCheckout } from "../../git/plumbing/checkout.ts";
import { readRecipe, repositoryOf, type WorktreePlan } from "../../git/worktrees.ts";
import type { Environment } from "../../helpers/environment.ts";
import { admitsHost } from "../../helpers/hosts.ts";
import { isInside } from "../../helpers/paths.ts";
import { requireSandbox } from "../../processes/sandbox/availability.ts";
import { hiddenPaths, userHomeOf } from "../../processes/sandbox/hidden.ts";
import type { Context } from "../context.ts";
import type { CreateInput } from "../creation/input.ts";
import { otherFoldersOf } from "../folders/other-folders.ts";
import { sandboxDenied } from "./refusals.ts";

type Place = Pick<Task, "directory" | "workplace" | "projectId"> & { worktreePlan?: WorktreePlan };

interface Circumstances {
  place: Place;
  uiMode: UiMode;
  /** The fork's source and the parent. A sandbox of theirs is passed on. */
  relatives: (Task | null | undefined)[];
  environment: Environment;
}

/** The library takes such a path for a pattern, and silently drops its rule. */
function refusePatterns(paths: string[]): void {
  const path = paths.find((one) => /[*?[\]]/.test(one));
  if (path) throw errorFor("sandbox_unavailable", "sandbox_path_has_pattern", { path }, "directory");
}

function refuseUnfit({ paths }: Context, folder: string, environment: Environment): void {
  const hidden = hiddenPaths(paths, environment);
  const held = [userHomeOf(environment), paths.root, "/tmp", canonical(environment.TMPDIR || "/tmp")].find((path) =>
    isInside(path, folder),
  );
  const isWorkplace = [paths.worktrees, paths.projects].some((path) => isInside(folder, path) && folder !== path);
  const holder = isWorkplace ? undefined : hidden.find((path) => isInside(folder, path));
  if (!held && !holder) return;
  const cause = held ? `all of ${held} would be writable` : `${holder} is hidden from sandboxes`;
  throw errorFor("invalid_argument", "sandbox_folder_unsafe", { folder, why: cause }, "directory");
}

/** Records the checkout around a folder, while no agent has yet had the chance to change it. */
export async function writableFolderAt(
  context: Context,
  path: string,
  environment: Environment,
): Promise<WritableFolder> {
  refuseUnfit(context, path, environment);
  refusePatterns([path]);
  const top = repositoryAround(path);
  // A diff of a repository around the user's home would show what the sandbox hides.
  if (!top || isInside(userHomeOf(environment), top)) return { path, checkout: null };
  const checkout = await openCheckout(new Git(path, environment));
  const { git, gitFolder } = checkout;
  return { path, checkout: { top: git.folder, gitFolder, repository: repositoryOf(checkout) } };
}

/** The sandbox with the folders and the recipe of that place. */
export async function sandboxAt(
  context: Context,
  sandbox: Sandbox,
  place: Place,
  environment: Environment,
): Promise<Sandbox> {
  const given = [...(place.workplace.kind === "given" ? [place.directory] : []), ...otherFoldersOf(context, place)];
  const folders = await Promise.all(given.map((path) => writableFolderAt(context, path, environment)));
  const top = place.workplace.kind === "given" ? folders[0]?.checkout?.top : undefined;
  // Its agent could choose a submodule's URL, and in the user's own checkout also its settings.
  if (top) return { ...sandbox, folders, recipe: { ...readRecipe(top), submodules: "none" } };
  return {
    ...sandbox,
    folders,
    recipe: place.worktreePlan ? { submodules: "local", ...place.worktreePlan.recipe } : null,
  };
}

/**
 * In its maker's folder, a task gets that whole folder. The maker could put a link in place of any part of it, but not
 * of the folder itself.
 */
function sandboxWithin(within: Sandbox, { allowHost }: CreateInput, place: Place): Sandbox {
  const stranger = allowHost?.find((host) => !admitsHost(within.allowedHosts, host));
  if (stranger) throw sandboxDenied(`admit ${stranger} for another task, as it may not reach that host itself`);
  if (place.worktreePlan?.keepsBranch)
    throw sandboxDenied("give a task a branch that exists", "Leave --branch out, or name a new one.");
  const folders = within.folders.filter(
    ({ path }) => place.workplace.kind === "given" && isInside(place.directory, path),
  );
  if (place.workplace.kind === "given" && folders.length === 0)
    throw sandboxDenied(`give a task ${place.directory}, as it may not write there itself`);
  return { ...within, allowedHosts: allowHost ?? within.allowedHosts, refusedHosts: [], folders };
}

function refuseUnconfinable({ command, directory }: CreateInput, uiMode: UiMode): void {
  if (directory === "master") throw errorFor("unsupported", "master_not_sandboxed", {}, "sandbox");
  if (uiMode === "terminal" && command === undefined)
    throw errorFor("unsupported", "screen_not_sandboxed", {}, "sandbox");
}

function isWanted({ settings }: Context, input: CreateInput, inherited: Sandbox | undefined): boolean {
  if (input.sandbox && input.noSandbox) throw invalidArgument("--sandbox and --no-sandbox conflict. Give one of them.");
  if (input.within) return true;
  // A `false` may be no more than a form's empty box, so it does not take a task out of a relative's sandbox.
  const wanted = !input.noSandbox && (inherited !== undefined || (input.sandbox ?? settings.get("defaultSandbox")));
  if (!wanted && input.allowHost?.length) throw errorFor("invalid_argument", "hosts_need_sandbox", {}, "sandbox");
  return wanted;
}

export async function planSandbox(
  context: Context,
  input: CreateInput,
  { place, uiMode, relatives, environment }: Circumstances,
): Promise<Sandbox | undefined> {
  const inherited = relatives.find((task) => task?.sandbox)?.sandbox;
  if (!isWanted(context, input, inherited)) return undefined;
  refuseUnconfinable(input, uiMode);
  await requireSandbox(environment);
  refusePatterns([place.directory, ...hiddenPaths(context.paths, environment)]);
  if (input.within) return sandboxWithin(input.within, input, place);
  const allowedHosts = [...new Set([...(inherited?.allowedHosts ?? []), ...(input.allowHost ?? [])])];
  const blank = { allowedHosts, refusedHosts: [], folders: [], recipe: null, makerIds: [] };
  return sandboxAt(context, blank, place, environment);
}

/** What a sandboxed task's own requests may not exceed. */
export const boundsOf = (task: Task, sandbox: Sandbox): Sandbox => ({
  ...sandbox,
  folders: writableFoldersOf(task),
  makerIds: [...sandbox.makerIds, task.id],
});
