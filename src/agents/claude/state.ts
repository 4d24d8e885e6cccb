import type { ApprovalMode } from "../../contract/views.ts";
import type { TurnOutcome } from "../../core/agent-events.ts";
import type { AgentOptions } from "../../core/task.ts";
import type { AdapterStep } from "../adapter.ts";
import type { AskedQuestion } from "../questions.ts";

export type Pending = { kind: "approval"; grants: string[] } | { kind: "question"; questions: AskedQuestion[] };
export type ControlPurpose = "initialize" | "mode" | "other";

export interface ClaudeState {
  version: 1;
  lastControl: number;
  controls: Record<string, ControlPurpose>;
  /** The options that the process has now. */
  applied: AgentOptions | null;
  modeInForce: ApprovalMode;
  sessionId: string | null;
  /** Messages that were written and that Claude has not yet acknowledged. */
  unread: string[];
  requests: Record<string, Pending>;
  /** The message being streamed, and how much of its present block has been recorded. */
  streamed: { messageId: string; length: number } | null;
  answerKey: string | null;
  /** The turn's latest message from the model, by which `--resume-session-at` finds it. */
  anchor?: string;
  /** From the turn's last result. The turn itself ends only on `idle`. */
  outcome: TurnOutcome | null;
  lastError: string | null;
  spentQuota: { resetsAt: number | null } | null;
  costUsd: number;
  backgroundTasks: string[];
}

export type ClaudeStep = AdapterStep<ClaudeState>;

export const permissionModes: Record<ApprovalMode, string> = {
  supervised: "default",
  "accept-edits": "acceptEdits",
  auto: "auto",
  "full-access": "bypassPermissions",
};

/** These would move the work out of the task's folder, where no checkpoint or diff would see it. */
export const DENIED_TOOLS = ["EnterWorktree", "ExitWorktree"];
