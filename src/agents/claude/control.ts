// Cockpit's own requests to Claude Code: the greeting, and changes of mode, model and effort.
import type { ApprovalMode, ModelChoice } from "../../contract/views.ts";
import { say } from "../content.ts";
import type { ControlResponse, Greeting } from "./frames.ts";
import { type ClaudeStep, type ControlPurpose, permissionModes } from "./state.ts";

export function control(step: ClaudeStep, purpose: ControlPurpose, request: object): void {
  const id = String(++step.state.lastControl);
  step.state.controls[id] = purpose;
  step.write({ type: "control_request", request_id: id, request });
}

export function readBackMode(step: ClaudeStep, permissionMode: string | undefined, reason?: string): void {
  const { applied, controls } = step.state;
  const mode = (Object.keys(permissionModes) as ApprovalMode[]).find((one) => permissionModes[one] === permissionMode);
  // While a change of mode is unanswered, the mode that Claude reports may be the old one.
  if (!mode || !applied || Object.values(controls).includes("mode")) return;
  if (applied.approvalMode === step.config.options.approvalMode) step.emit({ kind: "modeInForce", mode, reason });
  applied.approvalMode = mode;
  step.state.modeInForce = mode;
}

export function configure(step: ClaudeStep): void {
  const { applied } = step.state;
  const wanted = step.config.options;
  if (wanted.model !== applied?.model) control(step, "other", { subtype: "set_model", model: wanted.model });
  if (wanted.effort !== applied?.effort) {
    control(step, "other", { subtype: "apply_flag_settings", settings: { effortLevel: wanted.effort } });
  }
  if (wanted.approvalMode && wanted.approvalMode !== applied?.approvalMode) {
    control(step, "mode", { subtype: "set_permission_mode", mode: permissionModes[wanted.approvalMode] });
  }
  step.state.applied = { ...wanted };
}

function isSignedIn({ account }: Greeting): boolean | null {
  if (!account) return null;
  const { tokenSource, apiKeySource, email, subscriptionType, apiProvider = "firstParty" } = account;
  return (
    apiProvider !== "firstParty" ||
    [tokenSource, apiKeySource, email, subscriptionType].some((sign) => sign && sign !== "none")
  );
}

function receiveGreeting(step: ClaudeStep, greeting: Greeting): void {
  const { commands = [], models = [], current_permission_mode, claude_code_version: version = null } = greeting;
  const choices: ModelChoice[] = models.map(({ value, displayName = value, supportedEffortLevels = [] }) => ({
    id: value,
    name: displayName,
    isDefault: value === "default",
    efforts: supportedEffortLevels,
    serviceTiers: [],
    media: ["image"],
  }));
  step.learn({ version, signedIn: isSignedIn(greeting), models: choices });
  step.emit({ kind: "goalAvailable", available: commands.some(({ name }) => name === "goal") });
  readBackMode(step, current_permission_mode);
  step.emit({ kind: "ready", remembers: step.config.resume !== null });
}

export function receiveResponse(step: ClaudeStep, { request_id: id, response = {}, error }: ControlResponse): void {
  const { state } = step;
  const purpose = state.controls[id];
  delete state.controls[id];
  if (purpose === "initialize") {
    if (error) step.emit({ kind: "startFailed", message: `Claude Code refused its greeting: ${error}` });
    else receiveGreeting(step, response);
  } else if (purpose === "mode") {
    const requested = permissionModes[state.applied?.approvalMode ?? "supervised"];
    readBackMode(step, error ? permissionModes[state.modeInForce] : (response.mode ?? requested), error);
  } else if (purpose && error) {
    say(step, `control-${id}`, "system", `Claude Code refused a request: ${error}`);
  }
}
