// Every check of a new task. Nothing here changes anything, so a refusal leaves nothing behind.
import { join } from "node:path";
import { type Ability, type Agent, requireAbility, TERMINAL } from "../agents/table.ts";
import { CockpitError, invalidArgument } from "../contract/errors.ts";
import type { Call } from "../contract/handler.ts";
import type { Environment } from "../contract/home.ts";
import { limits, tooLarge } from "../contract/limits.ts";
import { flagOf } from "../contract/manifest.ts";
import type { CheckedInput } from "../contract/operations/index.ts";
import { firstCharacters } from "../contract/text.ts";
import type { ApprovalMode, Media, Project, Routing, UiMode } from "../contract/views.ts";
import type { Blueprint } from "../core/lifecycle.ts";
import { type AgentOptions, DEFAULT_ACCOUNT, type Task, type TaskId, type Workplace } from "../core/task.ts";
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

export async function chooseAccount(
  { accounts }: Services,
  agentType: string,
  given: string,
  environment: Environment,
): Promise<Task["account"]> {
  if (given === "auto") return { name: (await accounts.best(agentType, environment)).account, isAuto: true };
  accounts.require(agentType, given);
  return { name: given, isAuto: false };
}

const FIXED_BY_ROUTING = [
  "agentType",
  "command",
  "model",
  "effort",
  "serviceTier",
  "account",
  "uiMode",
  "systemPrompt",
  "forkFrom",
  "studio",
] as const;

async function routed(
  services: Services,
  input: CreateInput,
  environment: Environment,
): Promise<[CreateInput, Routing | null]> {
  if (!input.smartRouting) return [input, null];
  const conflict = FIXED_BY_ROUTING.find((name) => input[name] !== undefined);
  if (conflict) throw invalidArgument(`--smart-routing and --${flagOf(conflict)} conflict. Give one of them.`);
  // A mistake here should not cost a model's answer first.
  const isPlaced = input.directory === "master" || sourceOf(services, input) !== null;
  const { projectId, ...routing } = await services.route(input.instruction ?? "", !isPlaced, environment);
  const { agentType, model, effort, directory = input.directory } = routing;
  return [
    { ...input, agentType, model, effort: effort ?? undefined, directory, project: projectId ?? input.project },
    routing,
  ];
}

function uiModeFor({ id, adapter, name }: Agent, given: UiMode | undefined): UiMode {
  if (!adapter && given === "visual")
    throw new CockpitError("unsupported", `${name} has no visual UI. Leave --ui-mode out.`);
  if (adapter && given === "terminal") requireAbility(id, "terminal-ui");
  return adapter ? (given ?? "visual") : "terminal";
}

function requireAbilities(input: CreateInput, { id }: Agent, uiMode: UiMode, forkSource: Task | null): void {
  const needs: Partial<Record<Ability, unknown>> = {
    fork: forkSource,
    "system-prompt": input.systemPrompt,
    "approval-mode": input.approvalMode,
    "service-tier": input.serviceTier,
    media: id !== TERMINAL && input.media,
    account: input.account && input.account !== "auto" && input.account !== DEFAULT_ACCOUNT,
  };
  for (const [ability, isNeeded] of Object.entries(needs)) if (isNeeded) requireAbility(id, ability as Ability, uiMode);
  if (forkSource) requireAbility(forkSource.agentType, "fork", forkSource.uiMode);
}

export async function planCreation(
  services: Services,
  given: CreateInput,
  call: Call,
  id: TaskId,
): Promise<CreationPlan> {
  refuseConflicts(given);
  const environment = await startingEnvironment(services, call);
  const parentId = given.parentTaskId ? findTask(services, given.parentTaskId).id : given.topLevel ? null : call.caller;
  const [input, routing] = await routed(services, given, environment);
  const forkSource = input.forkFrom ? findTask(services, input.forkFrom) : null;
  const agentType =
    input.agentType ?? (input.command ? TERMINAL : (forkSource?.agentType ?? defaultAgentId(services, environment)));
  checkFirstInput(agentType, input);
  const { worktreePlan, ...place } = await choosePlace(services, input, id, environment);

  const agent = requireAgent(services, agentType, environment);
  const uiMode = uiModeFor(agent, input.uiMode);
  requireAbilities(input, agent, uiMode, forkSource);
  const systemPrompt = input.systemPrompt ? services.systemPromptNamed(input.systemPrompt) : null;
  const options: AgentOptions = {
    model: input.model ?? null,
    effort: input.effort ?? null,
    serviceTier: input.serviceTier ?? null,
    approvalMode: uiMode === "terminal" ? null : approvalModeFor(services, agent, input.approvalMode),
  };
  const account = await chooseAccount(services, agentType, input.account ?? "auto", environment);
  const choice = { agentType, options, environment, account: account.name };
  const modelWarning = await checkOptions(services.catalog, choice);
  return {
    blueprint: {
      id,
      name: input.name ?? defaultName(input),
      parentId,
      createdByTaskId: call.caller,
      ...place,
      agentType,
      uiMode,
      options,
      account,
      routing: routing && { ...routing, directory: given.directory || given.project ? undefined : place.directory },
      browserIdentity: input.browserIdentity ? services.browserIdentityNamed(input.browserIdentity) : "default",
      goalAvailable: false,
      runsCommand: input.command !== undefined,
    },
    inputs: { command: input.command ?? null, systemPrompt, environment },
    media: await checkMedia(services.catalog, choice, input.media ?? []),
    forkSource,
    worktreePlan,
    warnings: [modelWarning, worktreePlan?.warning],
  };
}
