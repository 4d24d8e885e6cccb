// What Claude Code says about itself, beside the conversation.
import { sentence } from "../../contract/sentences/index.ts";
import { COMPACTED, notice } from "../actions.ts";
import { blockedByHook } from "../provider-errors.ts";
import { endBackgroundCall } from "./calls.ts";
import { listCommands, readBackMode } from "./control.ts";
import type { SystemFrame } from "./frames.ts";
import type { ClaudeStep } from "./state.ts";
import { receiveSessionState, retry, trackBackground } from "./turn.ts";

/** A goal is checked by a Stop hook. */
const GAVE_UP = sentence("gave_up");

function describeRetry({ error_status: status, error, attempt, max_retries: most }: SystemFrame): string {
  const cause = status ? `status ${status}${error ? `, ${error}` : ""}` : "the connection failed";
  return attempt && most ? `${cause} (attempt ${attempt} of ${most})` : cause;
}

function receiveTask(step: ClaudeStep, frame: SystemFrame, isRunning: boolean): void {
  // An ambient task, such as a watcher, never ends and is nobody's work.
  if (frame.task_id) trackBackground(step, frame.task_id, isRunning && !frame.ambient);
  if (frame.tool_use_id && !isRunning) endBackgroundCall(step, frame.tool_use_id, frame);
}

export function receiveSystem(step: ClaudeStep, frame: SystemFrame): void {
  const { state } = step;
  switch (frame.subtype) {
    case "session_state_changed":
      return receiveSessionState(step, frame.state);
    case "init":
      state.model = frame.model ?? null;
      return readBackMode(step, frame.permissionMode);
    case "status":
      if (frame.status === "compacting") step.emit({ kind: "compacting" });
      return readBackMode(step, frame.permissionMode);
    case "compact_boundary":
      step.emit({ kind: "context", usedTokens: frame.compact_metadata?.post_tokens ?? null });
      return notice(step, "compaction", COMPACTED);
    case "task_started":
      return receiveTask(step, frame, true);
    case "task_notification":
      return receiveTask(step, frame, false);
    case "api_retry":
      return retry(step, describeRetry(frame));
    case "commands_changed":
      return listCommands(step, frame.commands);
    case "notification":
      if (frame.key === "stop-hook-block-cap") state.incomplete = GAVE_UP;
      return;
    case "informational":
      if (frame.prevent_continuation) state.incomplete = blockedByHook(frame.content ?? "");
      else if (frame.content) notice(step, "other", frame.content);
      return;
  }
}
