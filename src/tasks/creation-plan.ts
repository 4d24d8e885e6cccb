// Every check of a new task. Nothing here changes anything, so a refusal leaves nothing behind.
import { join } from "node:path";
import { type Agent, requireAbility, TERMINAL } from "../agents/table.ts";
import { CockpitError, invalidArgument } from "../contract/errors.ts";
import type { Call } from "../contract/handler.ts";
import type { Environment } from "../contract/home.ts";
import { limits, tooLarge } from "../contract/limits.ts";
import type { CheckedInput } from "../contract/operations/index.ts";
import { firstCharacters } from "../contract/text.ts";
import type { ApprovalMode, Media, Project } from "../contract/views.ts";
import type { Blueprint } from "../core/lifecycle.ts";
import type { AgentOptions, Task, TaskId, Workplace } from "../core/task.ts";
import type { TaskInputs } from "../store/tasks.ts";
import { headOf } from "../workspace/changes.ts";
import { requireFolder, temporaryFolderFor } from "../workspace/folders.ts";
import { Git } from "../workspace/git.ts";
import { planWorktree, type WorktreePlan } from "../workspace/worktrees.ts";
import { checkMedia, checkOptions } from "./choices.ts";
import { startingEnvironment } from "./environment.ts";
import { findTask } from "./find.ts";
import { defaultAgentId, requireAgent } from "./programs.ts";
import type { Services } from "./services.ts";

export type CreateInput = CheckedInput<"task.create">;

export interface CreationPlan {
  blueprint: Omit<Blueprint, "instructionId" | "fleetRunId">;
  inputs: TaskInputs & { environment: Environment };
  media: Media[];
  forkSource: Task | null;
  worktreePlan?: WorktreePlan;
  warnings: (string | undefined)[];
}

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

function refuseConflicts(input: CreateInput): void {
  if (input.topLevel && input.parentTaskId)
    throw invalidArgument("--top-level and --parent-task-id conflict. Give one of them.");
  if (input.studio && (input.directory || input.project || input.worktree)) {
    throw invalidArgument("--studio has a workspace of its own. Leave --directory, --project and --worktree out.");
  }
  if (input.directory === "master" && (input.project || input.worktree)) {
    throw invalidArgument("The Master Agent has a folder of its own. Leave --project and --worktree out.");
  }
  if (input.worktree && !input.directory && !input.project) {
    throw invalidArgument("--worktree needs a repository. Add --directory or --project.");
  }
  if (input.instruction === undefined && input.command === undefined && input.agentType !== TERMINAL) {
    throw invalidArgument(
      "A task needs something to do. Give --instruction, --instruction-file, --stdin or --command.",
    );
  }
}

export function requireMode(agentType: string, mode: ApprovalMode): void {
  requireAbility(agentType, "approval-mode");
  if (mode === "auto") requireAbility(agentType, "auto");
}

function approvalModeFor({ settings }: Services, agent: Agent, given: ApprovalMode | undefined): ApprovalMode | null {
  if (given) requireMode(agent.id, given);
  if (given || !agent.abilities.includes("approval-mode")) return given ?? null;
  const preferred = settings.get("defaultApprovalMode");
  // A default that this agent lacks gives the narrowest mode, never a wider one.
  return preferred === "auto" && !agent.abilities.includes("auto") ? "supervised" : preferred;
}

function sourceOf({ projects }: Services, input: CreateInput): { folder: string; project: Project | null } | null {
  const project = input.project ? projects.find(input.project) : null;
  const given = input.directory ?? project?.folders[0];
  if (given === undefined) return null;
  const folder = requireFolder(given);
  if (project && !project.folders.includes(folder)) {
    throw new CockpitError(
      "directory_not_in_project",
      `${folder} is not a folder of ${project.name}. Use one of ${project.folders.join(", ")}, or add it with \`cockpit project update\`.`,
    );
  }
  return { folder, project: project ?? projects.containing(folder) };
}

interface Place {
  directory: string;
  projectId: string | null;
  workplace: Workplace;
  worktreePlan?: WorktreePlan;
}

async function choosePlace(
  services: Services,
  input: CreateInput,
  id: TaskId,
  environment: Environment,
): Promise<Place> {
  const purpose = input.directory === "master" ? "master" : input.studio;
  if (purpose)
    return {
      directory: services.managedFolders.pathFor(purpose, id),
      projectId: null,
      workplace: { kind: "managed", purpose },
    };
  const source = sourceOf(services, input);
  if (!source)
    return { directory: temporaryFolderFor(id, environment), projectId: null, workplace: { kind: "temporary" } };
  const git = new Git(source.folder, environment);
  const projectId = source.project?.id ?? null;
  if (!input.worktree)
    return { directory: source.folder, projectId, workplace: { kind: "given", baseCommit: await headOf(git) } };
  const worktreePlan = await planWorktree(git, join(services.paths.worktrees, id), `cockpit/${id}`);
  const { directory, worktree, recipe } = worktreePlan;
  const workplace: Workplace = { kind: "worktree", worktree, pendingSetup: recipe.setup, rescueRef: null };
  return { directory, projectId, workplace, worktreePlan };
}

function defaultName({ instruction, command }: CreateInput): string {
  const beginning = firstCharacters((instruction ?? command ?? "Terminal").trim(), 500).replace(/\s+/g, " ");
  return firstCharacters(beginning, limits.nameCharacters).trimEnd();
}

export async function planCreation(
  services: Services,
  input: CreateInput,
  call: Call,
  id: TaskId,
): Promise<CreationPlan> {
  const { settings, catalog } = services;
  refuseConflicts(input);
  const environment = await startingEnvironment(services, call);
  const forkSource = input.forkFrom ? findTask(services, input.forkFrom) : null;
  const agentType =
    input.agentType ?? (input.command ? TERMINAL : (forkSource?.agentType ?? defaultAgentId(settings, environment)));
  checkFirstInput(agentType, input);
  const parentId = input.parentTaskId ? findTask(services, input.parentTaskId).id : input.topLevel ? null : call.caller;
  const { worktreePlan, ...place } = await choosePlace(services, input, id, environment);

  const agent = requireAgent(settings, agentType, environment);
  if (forkSource) for (const type of [agentType, forkSource.agentType]) requireAbility(type, "fork");
  if (input.systemPrompt) requireAbility(agentType, "system-prompt");
  const systemPrompt = input.systemPrompt ? services.systemPromptNamed(input.systemPrompt) : null;
  const options: AgentOptions = {
    model: input.model ?? null,
    effort: input.effort ?? null,
    serviceTier: input.serviceTier ?? null,
    approvalMode: approvalModeFor(services, agent, input.approvalMode),
  };
  const choice = { agentType, options, environment };
  const modelWarning = await checkOptions(catalog, choice);
  return {
    blueprint: {
      id,
      name: input.name ?? defaultName(input),
      parentId,
      createdByTaskId: call.caller,
      ...place,
      agentType,
      uiMode: agent.adapter ? "visual" : "terminal",
      options,
      browserIdentity: input.browserIdentity ? services.browserIdentityNamed(input.browserIdentity) : "default",
      goalAvailable: false,
      runsCommand: input.command !== undefined,
    },
    inputs: { command: input.command ?? null, systemPrompt, environment },
    media: await checkMedia(catalog, choice, input.media ?? []),
    forkSource,
    worktreePlan,
    warnings: [modelWarning, worktreePlan?.warning],
  };
}
