// An ACP agent's own modes. Cockpit can apply the task's approval mode only to an agent that asks before it acts.
import { sentence } from "../../contract/sentences/index.ts";
import type { ApprovalMode } from "../../contract/views.ts";
import { call } from "../json-rpc.ts";
import type { AcpStep } from "./state.ts";

/** Modes have no standard, so they are known by their names. An id may be a URL that ends in one. */
const nameOf = (id: string | null): string => id?.split(/[#/]/).at(-1)?.toLowerCase().replace(/[-_ ]/g, "") ?? "";

const ASKING = ["default", "manual", "supervised", "normal", "agent", "ask"];

function unaskedIn(id: string | null): ApprovalMode | null {
  if (/^(auto|accept)edits?$/.test(nameOf(id))) return "accept-edits";
  return /^(auto|yolo|bypass|fullaccess)/.test(nameOf(id)) ? "full-access" : null;
}

export const askingModeAmong = (ids: string[]): string | null =>
  ASKING.map((name) => ids.find((id) => nameOf(id) === name)).find(Boolean) ?? null;

/** The task's mode, unless the agent does more than that without asking. */
export function reportMode(step: AcpStep): void {
  const { current } = step.state.modes;
  const wanted = step.config.options.approvalMode;
  if (!wanted) return;
  const own = step.dialect.takesApprovalMode ? null : unaskedIn(current);
  if (!own || wanted === "full-access") return step.emit({ kind: "modeInForce", mode: wanted });
  step.emit({ kind: "modeInForce", mode: own, reason: sentence("agent_keeps_own_mode", { name: current }) });
}

function switchToAsking(step: AcpStep): boolean {
  const { sessionId, modes } = step.state;
  if (!modes.asking) return false;
  if (modes.option)
    call(step, "mode", "session/set_config_option", { sessionId, configId: modes.option, value: modes.asking });
  else call(step, "mode", "session/set_mode", { sessionId, modeId: modes.asking });
  return true;
}

export function modeSwitched(step: AcpStep, isRefused: boolean): void {
  const { modes, isReady } = step.state;
  if (isRefused) modes.asking = null;
  else modes.current = modes.asking;
  if (isReady) reportMode(step);
}

export function modeChanged(step: AcpStep, id: string | null): void {
  const { state, dialect } = step;
  const active = nameOf(id) === "plan";
  if (state.isReady && active !== (nameOf(state.modes.current) === "plan")) step.emit({ kind: "planning", active });
  state.modes.current = id;
  if (dialect.takesApprovalMode || !unaskedIn(id)) return;
  if (!switchToAsking(step) && state.isReady) reportMode(step);
}
