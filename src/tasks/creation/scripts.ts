import { invalidArgument } from "../../contract/errors.ts";
import { errorFor } from "../../contract/sentences/index.ts";
import type { UiMode } from "../../contract/views.ts";
import type { Scripts } from "../../core/task/task.ts";
import type { Recipe } from "../../git/worktrees.ts";
import type { Fork } from "./fork.ts";
import type { CreateInput } from "./input.ts";

const DEFAULT_REPAIRS = 2;

function scriptsIn(recipe: Recipe | undefined): Scripts {
  const { verify, run = null, teardown = null } = recipe ?? {};
  return { verify: verify ? { command: verify, isFromRecipe: true, repairs: DEFAULT_REPAIRS } : null, run, teardown };
}

/** A fork that takes its source's files takes its commands too. */
export function scriptsFor(input: CreateInput, uiMode: UiMode, recipe: Recipe | undefined, fork: Fork | null): Scripts {
  const { verify: command, noVerify, verifyAttempts } = input;
  if (command && noVerify) throw invalidArgument("--verify and --no-verify conflict. Give one of them.");
  if (command && uiMode === "terminal") {
    throw errorFor("unsupported", "terminal_has_no_turns", {}, "verify");
  }
  const given =
    (fork?.checkpoint && fork.source.workplace.kind === "worktree" && fork.source.scripts) || scriptsIn(recipe);
  const verify = command ? { command, isFromRecipe: false, repairs: DEFAULT_REPAIRS } : !noVerify && given.verify;
  if (!verify && verifyAttempts) throw errorFor("invalid_argument", "attempts_need_command", {}, "verify");
  return { ...given, verify: verify ? { ...verify, repairs: verifyAttempts ?? verify.repairs } : null };
}
