import type { InitializeRequest } from "@agentclientprotocol/sdk";
import { unhandled } from "../../helpers/errors.ts";
import type { Adapter, AdapterStep, AgentCommand } from "../adapter.ts";
import { read } from "../frame-checks.ts";
import { call, dispatch, type RpcFrame, refusalOf } from "../json-rpc.ts";
import { type Dialect, dialectsByName } from "./dialects.ts";
import { cancelledRequest, sessionNotification } from "./frames.ts";
import { receiveRequest, resumeEarlyRequest, withdraw } from "./permissions.ts";
import { configure, receiveSessionReply, reportMode } from "./session.ts";
import { AcpState, type AcpStep, isPrompt, type Purpose } from "./state.ts";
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

function receiveResponse(step: AcpStep, purpose: Purpose, frame: RpcFrame): void {
  if (isPrompt(purpose)) endTurn(step, purpose, frame);
  else if (purpose !== "other") receiveSessionReply(step, purpose, frame);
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
  initialState: () => new AcpState(),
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
