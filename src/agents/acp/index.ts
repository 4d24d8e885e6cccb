import type { ContentBlock, InitializeRequest } from "@agentclientprotocol/sdk";
import type { TurnOutcome } from "../../core/agent-events.ts";
import { unhandled } from "../../helpers/unhandled.ts";
import type { Adapter, AgentCommand, Prompt } from "../adapter.ts";
import { fitsInline, say, textBlocks } from "../content.ts";
import { read } from "../frame-checks.ts";
import {
  call,
  describeError,
  dispatch,
  notify,
  type RpcError,
  type RpcFrame,
  type RpcId,
  refuseUnknown,
} from "../json-rpc.ts";
import type { Dialect } from "./dialect.ts";
import { initializeResult, permissionRequest, promptResult, sessionNotification, sessionResult } from "./frames.ts";
import { receiveExtension, receivePermissionRequest, respond, takeUpEarlyRequest, withdrawAll } from "./permissions.ts";
import { configure, failStart, loadFailed, openSession, readyOnceConfigured, sessionOpened } from "./session.ts";
import type { AcpState, AcpStep, Purpose } from "./state.ts";
import { receiveUpdate } from "./updates.ts";

const SUMMARY_REQUEST =
  "Summarise this conversation for a successor who will see nothing else: the goal, the decisions, " +
  "the state of the work and what is left to do. Use no tools.";

/** ACP has no error code for a spent quota, so the message is matched. "Rate limit" is only throttling, and is not. */
const SPENT_QUOTA =
  /usage.limit.(reached|exceeded)|(insufficient|out.of).(quota|credits)|(quota|credits?).(is |are )?exhausted/i;

function sendBlocks(step: AcpStep, purpose: Purpose, media: ContentBlock[], texts: string[]): void {
  const { state } = step;
  const prompt = [...media, ...texts.map((text) => ({ type: "text", text }))];
  state.isInMessage = false;
  if (state.canResume && state.sessionId) step.emit({ kind: "session", id: state.sessionId });
  call(step, purpose, "session/prompt", { sessionId: state.sessionId, prompt });
}

function sendPrompt(step: AcpStep, prompt: Prompt): void {
  const { state, config } = step;
  const media = prompt.media
    .filter((file) => fitsInline(file) && state.takesMedia.includes(file.kind))
    .map((file) => ({ type: file.kind as "image", mimeType: file.mimeType, data: step.base64Of(file) }));
  const folders = config.otherFolders.length > 0 ? `\nFurther working folders: ${config.otherFolders.join(", ")}` : "";
  const systemPrompt = step.dialect.hasSystemPrompt ? "" : config.systemPrompt;
  const introduction = state.isIntroduced ? "" : systemPrompt + folders;
  state.isIntroduced = true;
  sendBlocks(step, "prompt", media, textBlocks({ ...prompt, context: [introduction, ...prompt.context] }));
}

function command(step: AcpStep, order: AgentCommand): void {
  const { state, config } = step;
  switch (order.kind) {
    case "prompt":
      return sendPrompt(step, order.prompt);
    case "compact":
      return state.commands.includes("compact")
        ? sendBlocks(step, "prompt", [], ["/compact"])
        : sendBlocks(step, "summary", [], [...order.context, SUMMARY_REQUEST]);
    case "goal":
      return sendBlocks(step, "prompt", [], [`/goal ${order.objective}`, ...order.context]);
    case "respond":
      return respond(step, order.requestId, order.response);
    case "cancel":
      state.cancelling = true;
      notify(step, "session/cancel", { sessionId: state.sessionId });
      return withdrawAll(step);
    case "configure":
      if (config.options.approvalMode) step.emit({ kind: "modeInForce", mode: config.options.approvalMode });
      return configure(step);
    case "ping":
      return call(step, "other", "_cockpit/ping", {});
    default:
      return unhandled(order);
  }
}

function outcomeOf(purpose: Purpose, stopReason: string | undefined, error: RpcError | undefined): TurnOutcome {
  const message = error && describeError(error);
  if (message)
    return SPENT_QUOTA.test(message) ? { kind: "limited", message, resetsAt: null } : { kind: "failed", message };
  if (stopReason === "cancelled") return { kind: "cancelled" };
  return { kind: purpose === "summary" ? "summarised" : "done" };
}

function endTurn(step: AcpStep, purpose: Purpose, frame: RpcFrame): void {
  const { state } = step;
  const { stopReason, _meta: meta, usage = meta?.usage } = promptResult.parse(frame.result) ?? {};
  if (usage) {
    const { inputTokens = 0, outputTokens = 0, cachedReadTokens } = usage;
    step.emit({
      kind: "usage",
      usage: { inputTokens, outputTokens, cachedInputTokens: cachedReadTokens ?? 0, costUsd: null },
    });
  }
  if (stopReason && !["end_turn", "cancelled"].includes(stopReason)) {
    say(step, `stop-${frame.id}`, "system", `The agent stopped early: ${stopReason}.`);
  }
  withdrawAll(step);
  step.emit({ kind: "turnEnded", outcome: outcomeOf(purpose, stopReason, frame.error), answerKey: state.answerKey });
  Object.assign(state, { answerKey: null, isInMessage: false, cancelling: false, tools: {} });
}

function receiveRefusal(step: AcpStep, { id }: RpcFrame, error: RpcError): void {
  if (step.state.isReady) say(step, `option-${id}`, "system", `The agent refused: ${describeError(error)}`);
  else failStart(step, error);
}

function receiveResponse(step: AcpStep, purpose: Purpose, frame: RpcFrame): void {
  const { result, error } = frame;
  switch (purpose) {
    case "initialize":
      if (error) return receiveRefusal(step, frame, error);
      return openSession(step, read(initializeResult, result, "the reply to initialize"));
    case "new":
      if (error) return receiveRefusal(step, frame, error);
      return sessionOpened(step, read(sessionResult, result ?? {}, "the new session"), false);
    case "load":
      if (error) return loadFailed(step, error);
      return sessionOpened(step, read(sessionResult, result ?? {}, "the loaded session"), true);
    case "option":
      return error ? receiveRefusal(step, frame, error) : readyOnceConfigured(step);
    case "prompt":
    case "summary":
      return endTurn(step, purpose, frame);
    case "other":
      return;
    default:
      return unhandled(purpose);
  }
}

function receiveRequest(step: AcpStep, id: RpcId, method: string, params: unknown): void {
  if (method === "session/request_permission") {
    return receivePermissionRequest(step, id, read(permissionRequest, params, "a permission request"));
  }
  const isKnown = receiveExtension(step, id, method, params);
  if (!isKnown) refuseUnknown(step, id, method);
}

function receiveNotification(step: AcpStep, method: string, params: unknown): void {
  if (method !== "session/update") return;
  const { sessionId, update } = read(sessionNotification, params, "a session update");
  // Updates from another session belong to a sub-agent.
  const isOwn = step.state.sessionId === null || sessionId === step.state.sessionId;
  if (!update || !isOwn) return;
  receiveUpdate(step, update);
  if (update.sessionUpdate === "tool_call_update") takeUpEarlyRequest(step, update.toolCallId);
}

const greeting: InitializeRequest = {
  protocolVersion: 1,
  clientCapabilities: { fs: { readTextFile: false, writeTextFile: false }, terminal: false },
  clientInfo: { name: "cockpit", version: "1" },
};

/** The Agent Client Protocol, version 1. */
export const acpAdapter = (dialect: Dialect = {}): Adapter<AcpState> => ({
  launch: (config) => ({ args: dialect.args?.(config) ?? [], variables: {} }),
  initialState: () => ({
    version: 1,
    lastCall: 0,
    calls: {},
    sessionId: null,
    isReady: false,
    remembers: false,
    canResume: false,
    takesMedia: [],
    takesFolders: false,
    isIntroduced: false,
    commands: [],
    modelOption: null,
    effortOption: null,
    applied: { model: null, effort: null },
    cancelling: false,
    tools: {},
    requests: {},
    early: {},
    messageCount: 0,
    isInMessage: false,
    answerKey: null,
    costUsd: 0,
  }),
  greet: (step) => call(step, "initialize", "initialize", greeting),
  receive: (step, frame) =>
    dispatch({ ...step, dialect }, frame, {
      response: receiveResponse,
      request: receiveRequest,
      notification: receiveNotification,
    }),
  command: (step, order) => command({ ...step, dialect }, order),
});
