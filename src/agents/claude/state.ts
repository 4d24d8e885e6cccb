import type { Said } from "../../contract/sentences/said.ts";
import type { ApprovalMode, Usage } from "../../contract/views.ts";
import type { TurnOutcome } from "../../core/task/agent-events.ts";
import type { AgentOptions, Limit } from "../../core/task/task.ts";
import type { AdapterStep } from "../adapter.ts";
import type { AskedQuestion, Form } from "../questions.ts";

export type Pending =
  | { kind: "approval"; grants: string[]; callId?: string }
  | { kind: "plan" }
  | { kind: "question"; questions: AskedQuestion[] }
  | { kind: "form"; form: Form };
export type ControlPurpose = "initialize" | "baseline" | "usage" | "mode" | "other";

export type Tokens = Omit<Usage, "costUsd">;

/** What reading a session's messages needs to remember. */
export interface Calls {
  /** Calls that appear as something else: a question, a plan or the to-do list. */
  hiddenCalls: string[];
  subagentCalls: string[];
}

export interface ClaudeState extends Calls {
  version: 1;
  lastControl: number;
  controls: Record<string, ControlPurpose>;
  /** The options that the process has now. */
  applied: AgentOptions | null;
  modeInForce: ApprovalMode;
  isInPlanMode: boolean;
  /** The schema that the process was started with. */
  outputSchema?: string;
  model: string | null;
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
  /** Why the turn is no success, even if its result says that it is. */
  incomplete: Said | null;
  spentQuota: Omit<Limit, "message"> | null;
  /** Claude's totals as last seen. They carry over a resume and a fork. Null tokens are not known. */
  costUsd: number;
  tokens: Tokens | null;
  backgroundTasks: string[];
}

export type ClaudeStep = AdapterStep<ClaudeState>;

export const permissionModes: Record<ApprovalMode, string> = {
  supervised: "default",
  "accept-edits": "acceptEdits",
  auto: "auto",
  "full-access": "bypassPermissions",
};

/** For Claude Code in either UI. It adds these to the user's own. */
export const SHARED_SETTINGS = {
  // These would move the work out of the task's folder, where no checkpoint or diff would see it.
  permissions: { deny: ["EnterWorktree", "ExitWorktree"] },
  // Where the user has switched its sandbox on, that blocks Cockpit's socket.
  sandbox: { excludedCommands: ["cockpit *"] },
};
