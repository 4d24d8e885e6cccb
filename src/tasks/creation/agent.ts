// What a new task asks of its agent.

import { type Agent, requireAbility, TERMINAL } from "../../agents/table.ts";
import type { Ability } from "../../contract/abilities.ts";
import { errorFor } from "../../contract/sentences/index.ts";
import type { ApprovalMode, UiMode } from "../../contract/views.ts";
import { DEFAULT_ACCOUNT, type Task, type TaskAgent } from "../../core/task/task.ts";
import type { Environment } from "../../helpers/environment.ts";
import { hasTerminals } from "../../keeper/system/process-table.ts";
import type { Services } from "../services.ts";
import type { CreateInput } from "./input.ts";

export function requireMode(agentType: string, mode: ApprovalMode): void {
  requireAbility(agentType, "approval-mode");
  if (mode === "auto") requireAbility(agentType, "auto");
}

export function approvalModeFor(
  { settings }: Services,
  agent: Agent,
  given: ApprovalMode | undefined,
): ApprovalMode | null {
  if (given) requireMode(agent.id, given);
  if (given || !agent.abilities.includes("approval-mode")) return given ?? null;
  const preferred = settings.get("defaultApprovalMode");
  // A default that this agent lacks gives the narrowest mode, never a wider one.
  return preferred === "auto" && !agent.abilities.includes("auto") ? "supervised" : preferred;
}

export async function chooseAccount(
  { accounts }: Services,
  agentType: string,
  given: string,
  environment: Environment,
  model: string | null,
): Promise<TaskAgent["account"]> {
  if (given === "auto") return { name: (await accounts.best(agentType, environment, model)).account, isAuto: true };
  accounts.require(agentType, given);
  return { name: given, isAuto: false };
}

export function uiModeFor({ id, adapter, name }: Agent, given: UiMode | undefined): UiMode {
  if (!adapter && given === "visual") throw errorFor("unsupported", "no_visual_ui", { name }, "uiMode");
  if (adapter && given === "terminal") requireAbility(id, "terminal-ui");
  const uiMode = adapter ? (given ?? "visual") : "terminal";
  if (uiMode === "terminal" && !hasTerminals()) throw errorFor("unsupported", "no_terminals");
  return uiMode;
}

export function requireAbilities(input: CreateInput, { id }: Agent, uiMode: UiMode, forkSource: Task | null): void {
  const needs: Partial<Record<Ability, unknown>> = {
    fork: forkSource,
    plan: input.plan,
    "system-prompt": input.systemPrompt,
    "approval-mode": input.approvalMode,
    "service-tier": input.serviceTier,
    media: id !== TERMINAL && input.media,
    account: input.account && input.account !== "auto" && input.account !== DEFAULT_ACCOUNT,
  };
  for (const [ability, isNeeded] of Object.entries(needs)) if (isNeeded) requireAbility(id, ability as Ability, uiMode);
  if (forkSource) requireAbility(forkSource.agent.type, "fork", forkSource.agent.uiMode);
}
