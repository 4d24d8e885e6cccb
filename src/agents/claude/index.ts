import { unhandled } from "../../helpers/unhandled.ts";
import type { Adapter, AgentCommand, AgentConfig, Prompt } from "../adapter.ts";
import { fitsInline, textBlocks } from "../content.ts";
import { read } from "../frame-checks.ts";
import { configure, control, readBackMode, receiveResponse } from "./control.ts";
import { claudeFrame, type SystemFrame } from "./frames.ts";
import { grantsOfKind, receiveRequest, respond } from "./requests.ts";
import { type ClaudeState, type ClaudeStep, DENIED_TOOLS, permissionModes } from "./state.ts";
import {
  receiveAssistant,
  receiveRateLimit,
  receiveResult,
  receiveSessionState,
  receiveStream,
  receiveToolResults,
  trackBackground,
} from "./turn.ts";

const STREAM_JSON = ["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"];

function launchArguments(config: AgentConfig): string[] {
  const { options, resume, grants, otherFolders, mediaFolder, isRoot } = config;
  const permissions = {
    allow: [...grantsOfKind(grants, "rule"), `Read(/${mediaFolder}/**)`],
    deny: DENIED_TOOLS,
    additionalDirectories: [...otherFolders, ...grantsOfKind(grants, "folder")],
  };
  return [
    ...STREAM_JSON,
    "--include-partial-messages",
    ...["--permission-prompt-tool", "stdio"],
    ...["--permission-mode", permissionModes[options.approvalMode ?? "supervised"]],
    // This only makes a later switch to full-access possible. As root, Claude Code refuses to start with it.
    ...(isRoot ? [] : ["--allow-dangerously-skip-permissions"]),
    ...["--settings", JSON.stringify({ permissions })],
    ...(options.model ? ["--model", options.model] : []),
    ...(options.effort ? ["--effort", options.effort] : []),
    ...(resume ? ["--resume", resume.id] : []),
    ...(config.changedAccount ? ["--allow-account-switch"] : []),
    ...(config.cockpit ? [] : ["--tools", "", "--strict-mcp-config", "--no-session-persistence"]),
    ...(resume?.borrowed ? ["--fork-session"] : []),
    ...(resume?.upTo ? ["--resume-session-at", resume.upTo] : []),
  ];
}

function sendPrompt(step: ClaudeStep, prompt: Prompt): void {
  const images = prompt.media.filter(fitsInline).map((media) => ({
    type: "image",
    source: { type: "base64", media_type: media.mimeType, data: step.base64Of(media) },
  }));
  const content = [...images, ...textBlocks(prompt).map((text) => ({ type: "text", text }))];
  step.state.unread.push(prompt.id);
  step.write({ type: "user", uuid: prompt.id, message: { role: "user", content } });
}

function command(step: ClaudeStep, order: AgentCommand): void {
  switch (order.kind) {
    case "prompt":
      return sendPrompt(step, order.prompt);
    case "compact":
      return sendPrompt(step, { id: order.id, context: [], media: [], text: "/compact" });
    case "goal":
      return sendPrompt(step, { id: order.id, context: [], media: [], text: `/goal ${order.objective}` });
    case "respond":
      return respond(step, order.requestId, order.response);
    case "cancel":
      // Without cancel_queued, a steered message that Claude has not read yet would run next.
      return control(step, "other", { subtype: "interrupt", cancel_queued: true });
    case "configure":
      return configure(step);
    case "ping":
      return control(step, "other", { subtype: "mcp_status" });
    default:
      return unhandled(order);
  }
}

function receiveSystem(step: ClaudeStep, { subtype, state, permissionMode, task_id: taskId }: SystemFrame): void {
  if (subtype === "session_state_changed") receiveSessionState(step, state);
  else if (subtype === "init" || subtype === "status") readBackMode(step, permissionMode);
  else if (taskId && subtype === "task_started") trackBackground(step, taskId, true);
  else if (taskId && subtype === "task_notification") trackBackground(step, taskId, false);
}

function receive(step: ClaudeStep, unchecked: object): void {
  const { state } = step;
  const frame = read(claudeFrame, unchecked, "a Claude Code frame");
  if (!frame) return;
  switch (frame.type) {
    case "system":
      return receiveSystem(step, frame);
    case "stream_event":
      return receiveStream(step, frame);
    case "assistant":
      return receiveAssistant(step, frame);
    case "user":
      return receiveToolResults(step, frame.message.content);
    case "result":
      return receiveResult(step, frame);
    case "control_response":
      return receiveResponse(step, frame.response);
    case "control_request":
      return receiveRequest(step, frame.request_id, frame.request);
    case "control_cancel_request":
      delete state.requests[frame.request_id];
      return step.emit({ kind: "requestWithdrawn", requestId: frame.request_id });
    case "command_lifecycle":
      state.unread = state.unread.filter((id) => id !== frame.command_uuid);
      return;
    case "rate_limit_event":
      return receiveRateLimit(step, frame.rate_limit_info);
    default:
      return unhandled(frame);
  }
}

/** Claude Code's stream-json protocol. */
export const claudeAdapter: Adapter<ClaudeState> = {
  reportsBackgroundWork: true,
  launch: (config) => ({ args: launchArguments(config), variables: { CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS: "1" } }),
  initialState: () => ({
    version: 1,
    lastControl: 0,
    controls: {},
    applied: null,
    modeInForce: "supervised",
    sessionId: null,
    unread: [],
    requests: {},
    streamed: null,
    answerKey: null,
    outcome: null,
    lastError: null,
    spentQuota: null,
    costUsd: 0,
    backgroundTasks: [],
  }),
  greet(step) {
    step.state.applied = { ...step.config.options };
    const appendSystemPrompt = step.config.systemPrompt;
    control(step, "initialize", { subtype: "initialize", appendSystemPrompt, askWhenAutoModeCannotCheck: true });
  },
  receive,
  command,
};
