// Opening an ACP session, and choosing its mode, model and effort. Cockpit can apply the task's approval mode only to an
// agent that asks before it acts.
import { sentence } from "../../contract/sentences/index.ts";
import type { ApprovalMode, MediaKind, ModelChoice } from "../../contract/views.ts";
import { unhandled } from "../../helpers/errors.ts";
import { notice } from "../actions.ts";
import { read } from "../frame-checks.ts";
import { call, describeError, type RpcError, type RpcFrame } from "../json-rpc.ts";
import {
  type Choice,
  type ConfigOption,
  type InitializeResult,
  initializeResult,
  type SessionResult,
  sessionResult,
} from "./frames.ts";
import type { AcpStep, SessionPurpose } from "./state.ts";

/** Modes have no standard, so they are known by their names. An id may be a URL that ends in one. */
const nameOf = (id: string | null): string => id?.split(/[#/]/).at(-1)?.toLowerCase().replace(/[-_ ]/g, "") ?? "";

const ASKING = ["default", "manual", "supervised", "normal", "agent", "ask"];

function autoApprovalIn(id: string | null): ApprovalMode | null {
  if (/^(auto|accept)edits?$/.test(nameOf(id))) return "accept-edits";
  return /^(auto|yolo|bypass|fullaccess)/.test(nameOf(id)) ? "full-access" : null;
}

const askingModeAmong = (ids: string[]): string | null =>
  ASKING.map((name) => ids.find((id) => nameOf(id) === name)).find(Boolean) ?? null;

/** Reports the task's mode, or the agent's own if that approves more without asking. */
export function reportMode(step: AcpStep): void {
  const { current } = step.state.modes;
  const wanted = step.config.options.approvalMode;
  if (!wanted) return;
  const own = step.dialect.takesApprovalMode ? null : autoApprovalIn(current);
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

function modeSwitched(step: AcpStep, isRefused: boolean): void {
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
  if (dialect.takesApprovalMode || !autoApprovalIn(id)) return;
  if (!switchToAsking(step) && state.isReady) reportMode(step);
}

export const SIGN_IN_REQUIRED = -32000;

function sessionParams({ config, state, dialect }: AcpStep): object {
  const folders = state.takesFolders && config.otherFolders.length > 0;
  return {
    cwd: config.directory,
    mcpServers: dialect.mcpServers?.(config) ?? [],
    _meta: dialect.sessionMeta?.(config),
    ...(folders && { additionalDirectories: config.otherFolders }),
  };
}

function openSession(step: AcpStep): void {
  const { state, config } = step;
  if (!state.loadMethod || !config.resume) return call(step, "new", "session/new", sessionParams(step));
  if (!config.resume.borrowed) state.sessionId = config.resume.id;
  call(step, "load", state.loadMethod, { sessionId: config.resume.id, ...sessionParams(step) });
}

function initialized(step: AcpStep, result: InitializeResult): void {
  const { state, config } = step;
  const { agentCapabilities: can, agentInfo, authMethods = [], _meta: meta } = result;
  const resume = can?.sessionCapabilities?.resume ? "session/resume" : can?.loadSession ? "session/load" : null;
  const fork = "fork" in (can?.sessionCapabilities ?? {}) ? "session/fork" : null;
  state.agentName = agentInfo?.name ?? null;
  state.authMethod = authMethods.find(({ type }) => type !== "terminal")?.id ?? null;
  state.loadMethod = config.resume?.borrowed ? fork : resume;
  state.canResume = resume !== null;
  state.takesFolders = Boolean(can?.sessionCapabilities?.additionalDirectories);
  state.takesMedia = (["image", "audio"] as const).filter((kind) => can?.promptCapabilities?.[kind]);
  step.learn({ version: agentInfo?.version ?? meta?.agentVersion ?? null });
  openSession(step);
}

function failStart(step: AcpStep, error: RpcError, isSignedOut = error.code === SIGN_IN_REQUIRED): void {
  const { state } = step;
  if (isSignedOut && state.authMethod && step.dialect.authenticates) {
    call(step, "authenticate", "authenticate", { methodId: state.authMethod });
    state.authMethod = null;
    return;
  }
  if (isSignedOut) step.learn({ signedIn: false });
  step.emit({
    kind: "startFailed",
    message: sentence("agent_not_started", { cause: describeError(error) }),
    isSignedOut,
  });
}

function loadFailed(step: AcpStep, error: RpcError): void {
  if (error.code === SIGN_IN_REQUIRED) return failStart(step, error);
  const cause = describeError(error);
  notice(step, "session", sentence("session_not_loaded", { cause }), cause);
  step.state.loadMethod = null;
  openSession(step);
}

function choicesOf(option: ConfigOption | undefined): Choice[] {
  if (option?.type !== "select") return [];
  return (option.options ?? []).flatMap((entry) => ("options" in entry ? entry.options : [entry]));
}

function listModels(
  opened: SessionResult,
  model: ConfigOption | undefined,
  efforts: string[],
  media: MediaKind[],
): ModelChoice[] {
  const older = (opened.models?.availableModels ?? []).map(({ modelId, name }) => ({ value: modelId, name }));
  const listed = model ? choicesOf(model) : older;
  const current = model?.currentValue ?? opened.models?.currentModelId ?? "default";
  return (listed.length > 0 ? listed : [{ value: "default", name: "The agent's own choice" }]).map(
    ({ value, name = value }) => ({
      id: value,
      name,
      isDefault: value === current,
      efforts,
      serviceTiers: [],
      media,
    }),
  );
}

export function configure(step: AcpStep): void {
  const { state } = step;
  const { model, effort } = step.config.options;
  const { sessionId } = state;
  const set = (configId: string, value: string): void =>
    call(step, "option", "session/set_config_option", { sessionId, configId, value });
  if (model && model !== state.applied.model) {
    if (state.modelOption) set(state.modelOption, (step.dialect.modelPrefix ?? "") + model);
    else call(step, "option", "session/set_model", { sessionId, modelId: model });
  }
  if (effort && effort !== state.applied.effort && state.effortOption) set(state.effortOption, effort);
  state.applied = { model, effort };
}

function readyOnceConfigured(step: AcpStep): void {
  const { state } = step;
  if (state.isReady || Object.values(state.calls).some((purpose) => purpose === "option" || purpose === "mode")) return;
  state.isReady = true;
  step.emit({ kind: "ready", remembers: state.remembers });
}

function sessionOpened(step: AcpStep, opened: SessionResult, remembers: boolean): void {
  const { state } = step;
  const option = (category: string): ConfigOption | undefined =>
    opened.configOptions?.find((candidate) => candidate.category === category);
  const efforts = choicesOf(option("thought_level")).map(({ value }) => value);
  const bare = (id: string): string => id.replace(step.dialect.modelPrefix ?? "", "");
  const models = listModels(opened, option("model"), efforts, state.takesMedia).map((model) => ({
    ...model,
    id: bare(model.id),
    name: bare(model.name),
  }));
  state.sessionId = opened.sessionId ?? state.sessionId;
  state.remembers = state.isIntroduced = remembers;
  state.modelOption = option("model")?.id ?? null;
  state.effortOption = option("thought_level")?.id ?? null;
  state.applied.model = models.find(({ isDefault }) => isDefault)?.id ?? null;
  if (remembers) state.costUsd = step.config.resume?.costUsd ?? 0;
  step.learn({ signedIn: true, models });
  const mode = opened.modes ? undefined : option("mode");
  const modeIds = opened.modes?.availableModes?.map(({ id }) => id) ?? choicesOf(mode).map(({ value }) => value);
  state.modes = { current: null, asking: askingModeAmong(modeIds), option: mode?.id ?? null };
  modeChanged(step, opened.modes?.currentModeId ?? mode?.currentValue ?? null);
  configure(step);
  readyOnceConfigured(step);
}

function receiveRefusal(step: AcpStep, error: RpcError): void {
  if (step.state.isReady) notice(step, "other", sentence("agent_refused", { cause: describeError(error) }));
  else failStart(step, error);
}

export function receiveSessionReply(step: AcpStep, purpose: SessionPurpose, { result, error }: RpcFrame): void {
  switch (purpose) {
    case "initialize":
      if (error) return receiveRefusal(step, error);
      return initialized(step, read(initializeResult, result, "the reply to initialize"));
    case "authenticate":
      return error ? failStart(step, error, true) : openSession(step);
    case "mode":
      modeSwitched(step, error !== undefined);
      return readyOnceConfigured(step);
    case "new":
      if (error) return receiveRefusal(step, error);
      return sessionOpened(step, read(sessionResult, result ?? {}, "the new session"), false);
    case "load":
      if (error) return loadFailed(step, error);
      return sessionOpened(step, read(sessionResult, result ?? {}, "the loaded session"), true);
    case "option":
      return error ? receiveRefusal(step, error) : readyOnceConfigured(step);
    default:
      return unhandled(purpose);
  }
}
