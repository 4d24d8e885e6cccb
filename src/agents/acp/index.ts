import type { InitializeRequest } from "@agentclientprotocol/sdk";
import { sentence } from "../../contract/sentences/index.ts";
import { unhandled } from "../../helpers/errors.ts";
import { notice } from "../actions.ts";
import type { Adapter, AdapterStep, AgentCommand } from "../adapter.ts";
import { read } from "../frame-checks.ts";
import {
  call,
  describeError,
  dispatch,
  type RpcError,
  type RpcFrame,
  type RpcId,
  refusalOf,
  refuseUnknown,
} from "../json-rpc.ts";
import { type Dialect, dialectsByName } from "./dialects.ts";
import { cancelledRequest, initializeResult, permissionRequest, sessionNotification, sessionResult } from "./frames.ts";
import {
  receiveExtension,
  receiveForm,
  receivePermissionRequest,
  resumeEarlyRequest,
  withdraw,
} from "./permissions.ts";
import {
  configure,
  failStart,
  initialized,
  loadFailed,
  modeSwitched,
  openSession,
  readyOnceConfigured,
  reportMode,
  sessionOpened,
} from "./session.ts";
import type { AcpState, AcpStep, Purpose } from "./state.ts";
import { endTurn, endUnpromptedTurn, respond, sendBlocks, sendPrompt, stop } from "./turn.ts";
import { receiveUpdate } from "./updates.ts";

const SUMMARY_REQUEST =
  "Summarise this conversation for a successor who will see nothing else: the goal, the decisions, " +
  "the state of the work and what is left to do. Use no tools.";

function command(step: AcpStep, order: AgentCommand): void {
  const { state } = step;
  // ACP has no read receipt. An agent takes one prompt at a time, so a prompt counts as read once it is sent.
  const promptId = order.kind === "prompt" ? order.prompt.id : "id" in order && order.id;
  if (promptId) step.emit({ kind: "promptRead", id: promptId });
  switch (order.kind) {
    case "prompt":
      return sendPrompt(step, order.prompt);
    case "compact":
      return state.commands.includes("compact")
        ? sendBlocks(step, "compact", [], ["/compact"])
        : sendBlocks(step, "summary", [], [...order.context, SUMMARY_REQUEST]);
    case "goal":
      return sendBlocks(step, "prompt", [], [`/goal ${order.objective}`, ...order.context]);
    case "respond":
      return respond(step, order.requestId, order.response);
    case "cancel":
      state.cancelling = true;
      return stop(step);
    case "configure":
      reportMode(step);
      return configure(step);
    case "ping":
      return call(step, "other", "_cockpit/ping", {});
    default:
      return unhandled(order);
  }
}

function receiveRefusal(step: AcpStep, error: RpcError): void {
  if (step.state.isReady) notice(step, "other", sentence("agent_refused", { cause: describeError(error) }));
  else failStart(step, error);
}

function receiveResponse(step: AcpStep, purpose: Purpose, frame: RpcFrame): void {
  const { result, error } = frame;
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
    case "prompt":
    case "compact":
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
  if (method === "elicitation/create") return receiveForm(step, id, params);
  const isKnown = receiveExtension(step, id, method, params);
  if (!isKnown) refuseUnknown(step, id, method);
}

function receiveNotification(step: AcpStep, method: string, params: unknown): void {
  if (method === "$/cancel_request") {
    withdraw(step, String(read(cancelledRequest, params, "a cancelled request").requestId));
    return endUnpromptedTurn(step);
  }
  if (method !== "session/update") return;
  const { sessionId, update } = read(sessionNotification, params, "a session update");
  // Updates from another session belong to a sub-agent.
  const isOwn = step.state.sessionId === null || sessionId === step.state.sessionId;
  if (!update || !isOwn) return;
  receiveUpdate(step, update);
  if (update.sessionUpdate === "tool_call_update") resumeEarlyRequest(step, update.toolCallId);
}

const greeting: InitializeRequest = {
  protocolVersion: 1,
  clientCapabilities: {
    fs: { readTextFile: false, writeTextFile: false },
    terminal: false,
    elicitation: { form: {}, url: {} },
  },
  clientInfo: { name: "cockpit", version: "1" },
};

const withDialect = (step: AdapterStep<AcpState>, dialect: Dialect): AcpStep => ({
  ...step,
  dialect: { ...dialect, ...dialectsByName.get(step.state.agentName) },
});

/** The Agent Client Protocol, version 1. */
export const acpAdapter = (dialect: Dialect): Adapter<AcpState> => ({
  launch: (config) => ({ args: dialect.args?.(config) ?? [], variables: {} }),
  initialState: () => ({
    version: 1,
    lastCall: 0,
    calls: {},
    agentName: null,
    authMethod: null,
    loadMethod: null,
    sessionId: null,
    modes: { current: null, asking: null, option: null },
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
    openText: null,
    answerKey: null,
    heldError: null,
    followUp: null,
    costUsd: 0,
    tokens: { inputTokens: 0, cachedInputTokens: 0, outputTokens: 0 },
  }),
  greet: (step) => call(step, "initialize", "initialize", greeting),
  receive: (step, frame) =>
    dispatch(withDialect(step, dialect), frame, {
      response: receiveResponse,
      request: receiveRequest,
      notification: receiveNotification,
    }),
  refusalOf,
  command: (step, order) => command(withDialect(step, dialect), order),
});
