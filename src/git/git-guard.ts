// Keeps Cockpit's own git, which runs outside any sandbox, from running what a sandboxed agent wrote.
import type { Environment } from "../helpers/environment.ts";
import { isInside } from "../helpers/paths.ts";

/** The guard travels in the environment, as every git call for a task is made with that task's. */
export const GUARD_VARIABLE = "COCKPIT_GIT_GUARD";

export const WITHOUT_HOOKS = ["core.hooksPath=/dev/null", "core.fsmonitor="];
const WITHOUT_SUBMODULES = ["submodule.recurse=false", "push.recurseSubmodules=no", "fetch.recurseSubmodules=no"];

/** These would start another git inside each submodule, with that one's own settings. */
const ENTER_SUBMODULES = ["status", "diff", "diff-files", "diff-index"];

/** A folder that a sandboxed agent can write. */
export interface GuardedFolder {
  path: string;
  checkout: { top: string; gitFolder: string } | null;
}

export interface GitCall {
  args: string[];
  settings: string[];
  variables: Environment;
}

export const withGuard = (environment: Environment, folders: GuardedFolder[]): Environment => ({
  ...environment,
  [GUARD_VARIABLE]: JSON.stringify(folders),
});

/** Left to itself, git would look for a repository, and might find one that the agent made. */
function repositoryVariables(folders: GuardedFolder[], folder: string): Environment {
  const holder = folders.find(({ path, checkout }) => isInside(folder, path) || folder === checkout?.top);
  if (!holder) return {};
  const { checkout } = holder;
  return checkout ? { GIT_DIR: checkout.gitFolder, GIT_WORK_TREE: checkout.top } : { GIT_DIR: "/dev/null" };
}

function stayingOutOfSubmodules([command = "", ...rest]: string[]): string[] {
  if (!ENTER_SUBMODULES.includes(command)) return [command, ...rest];
  return [command, "--ignore-submodules=dirty", ...rest.filter((word) => word !== "--ignore-submodules=none")];
}

export function guardCall(environment: Environment, folder: string, call: GitCall): GitCall {
  const guard = environment[GUARD_VARIABLE];
  if (guard === undefined) return call;
  return {
    args: stayingOutOfSubmodules(call.args),
    settings: [...call.settings, ...WITHOUT_HOOKS, ...WITHOUT_SUBMODULES],
    variables: { ...repositoryVariables(JSON.parse(guard), folder), ...call.variables },
  };
}
