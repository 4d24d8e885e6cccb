// Opening an ACP session, and choosing its model and effort.

import type { MediaKind, ModelChoice } from "../../contract/views.ts";
import { say } from "../content.ts";
import { call, describeError, type RpcError } from "../json-rpc.ts";
import type { Choice, ConfigOption, InitializeResult, SessionResult } from "./frames.ts";
import type { AcpStep } from "./state.ts";

const SIGN_IN_REQUIRED = -32000;

function sessionParams({ config, state, dialect }: AcpStep): object {
  const folders = state.takesFolders && config.otherFolders.length > 0;
  return {
    cwd: config.directory,
    mcpServers: dialect.mcpServers?.(config) ?? [],
    _meta: dialect.sessionMeta?.(config),
    ...(folders && { additionalDirectories: config.otherFolders }),
  };
}

export function openSession(step: AcpStep, { agentCapabilities: can, agentInfo, _meta: meta }: InitializeResult): void {
  const { state, config } = step;
  const method = can?.sessionCapabilities?.resume ? "session/resume" : can?.loadSession ? "session/load" : null;
  state.canResume = method !== null;
  state.takesFolders = Boolean(can?.sessionCapabilities?.additionalDirectories);
  state.takesMedia = (["image", "audio"] as const).filter((kind) => can?.promptCapabilities?.[kind]);
  step.learn({ version: agentInfo?.version ?? meta?.agentVersion ?? null });
  if (config.resume?.borrowed && "fork" in (can?.sessionCapabilities ?? {})) {
    return call(step, "load", "session/fork", { sessionId: config.resume.id, ...sessionParams(step) });
  }
  if (!method || !config.resume || config.resume.borrowed) return call(step, "new", "session/new", sessionParams(step));
  state.sessionId = config.resume.id;
  call(step, "load", method, { sessionId: state.sessionId, ...sessionParams(step) });
}

export function failStart(step: AcpStep, error: RpcError): void {
  const isSignedOut = error.code === SIGN_IN_REQUIRED;
  if (isSignedOut) step.learn({ signedIn: false });
  step.emit({ kind: "startFailed", message: `The agent could not start: ${describeError(error)}`, isSignedOut });
}

export function loadFailed(step: AcpStep, error: RpcError): void {
  if (error.code === SIGN_IN_REQUIRED) return failStart(step, error);
  const cause = describeError(error);
  say(step, "load", "system", `The agent could not load its session (${cause}), and is handed the conversation.`);
  call(step, "new", "session/new", sessionParams(step));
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

export function readyOnceConfigured(step: AcpStep): void {
  const { state } = step;
  if (state.isReady || Object.values(state.calls).includes("option")) return;
  state.isReady = true;
  step.emit({ kind: "ready", remembers: state.remembers });
}

export function sessionOpened(step: AcpStep, opened: SessionResult, remembers: boolean): void {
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
  step.learn({ signedIn: true, models });
  configure(step);
  readyOnceConfigured(step);
}
