import { createHash } from "node:crypto";
import { basename } from "node:path";
import { TERMINAL } from "../../agents/table.ts";
import { invalidArgument } from "../../contract/errors.ts";
import { limits, tooLarge } from "../../contract/limits.ts";
import type { CheckedInput } from "../../contract/operations/index.ts";
import { errorFor } from "../../contract/sentences/index.ts";
import type { Sandbox } from "../../core/workspace/sandbox.ts";

export type CreateInput = CheckedInput<"task.create"> & {
  /** The sandbox that the request comes from, which the new task may not exceed. */
  within?: Sandbox;
  isSideShell?: true;
};

/** Shows whether a create key is repeated with the same input. Media counts by name, as each upload from another machine has a new path. */
export const fingerprintOf = (input: CreateInput): string =>
  createHash("sha256")
    .update(JSON.stringify({ ...input, within: undefined, media: input.media?.map((path) => basename(path)) }))
    .digest("hex");

/** Shared with retry-start, which may replace either. */
export function checkFirstInput(
  agentType: string,
  { instruction, command }: Pick<CreateInput, "instruction" | "command">,
): void {
  if (command === undefined) return;
  if (instruction !== undefined) throw invalidArgument("--command and an instruction conflict. Give one of them.");
  if (agentType !== TERMINAL) {
    throw invalidArgument(`--command is for Terminal tasks, and this one's agent is ${agentType}. Use --instruction.`);
  }
  if (Buffer.byteLength(command) > limits.commandBytes) {
    throw tooLarge("--command", limits.commandBytes, "Save it as a script, and run that.");
  }
}

/** Whether a fork is to get a worktree with its source's files. */
export const takesSourceFiles = ({ forkFrom, worktree, atTurn, directory, project, studio }: CreateInput): boolean =>
  forkFrom !== undefined && (worktree === true || atTurn !== undefined) && !directory && !project && !studio;

export function refuseConflicts(input: CreateInput): void {
  if (input.topLevel && input.parentTaskId)
    throw invalidArgument("--top-level and --parent-task-id conflict. Give one of them.");
  if (input.studio && (input.directory || input.project || input.worktree)) {
    throw errorFor("invalid_argument", "studio_has_workspace", {}, "directory");
  }
  if (input.directory === "master" && (input.project || input.worktree)) {
    throw errorFor("invalid_argument", "master_has_folder", {}, "directory");
  }
  if (input.worktree && !input.directory && !input.project && !input.forkFrom) {
    throw errorFor("invalid_argument", "worktree_needs_repository", {}, "directory");
  }
  if (input.atTurn !== undefined && !input.forkFrom) throw invalidArgument("--at-turn needs --fork-from. Add it.");
  if ((input.base || input.branch) && !input.worktree && !takesSourceFiles(input)) {
    throw invalidArgument(`--${input.base ? "base" : "branch"} needs --worktree. Add it.`);
  }
  if (input.base && takesSourceFiles(input)) {
    throw errorFor("invalid_argument", "fork_has_base", {}, "base");
  }
}

export function requireWork(input: CreateInput): void {
  if (input.instruction === undefined && input.command === undefined && input.agentType !== TERMINAL) {
    throw errorFor("invalid_argument", "nothing_to_do", {}, "instruction");
  }
}
