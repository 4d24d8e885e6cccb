import type { Said } from "../../contract/sentences/said.ts";
import type { ApprovalMode } from "../../contract/views.ts";
import type { TurnOutcome } from "../../core/task/agent-events.ts";
import type { AgentOptions } from "../../core/task/task.ts";
import type { AdapterStep } from "../adapter.ts";
import type { RpcId, RpcState } from "../json-rpc.ts";
import type { Form } from "../questions.ts";
import type { UserConfig } from "./frames.ts";

export type Purpose =
  "initialize" | "account" | "quota" | "models" | "config" | "skills" | "thread" | "turn" | "settings" | "other";

export type Pending = { id: RpcId } & (
  | { kind: "decision" | "elicitation"; grants: string[]; itemId?: string }
  | { kind: "form"; form: Form }
  | { kind: "permissions"; grants: string[]; permissions: object }
  | { kind: "question" }
);

export interface CodexState extends RpcState<Purpose> {
  version: 1;
  threadId: string | null;
  /** Whether the thread has been announced as one that can be resumed. */
  isSaved: boolean;
  applied: AgentOptions | null;
  modeInForce: ApprovalMode;
  /** What the user's own `config.toml` says of the settings that Cockpit also sets. */
  userConfig: UserConfig;
  /** The model and effort that Codex chose, where the task names none. */
  chosen: { model: string | null; effort: string | null };
  isInPlanMode: boolean;
  /** The threads of the sub-agents that have an item. */
  subagents: string[];
  /** Denials that wait until Codex has taken the message that says what to do instead. */
  heldReplies: { id: RpcId; result: object }[];
  /** The running turn of each thread, sub-agents' included. */
  activeTurns: Record<string, string>;
  /** The last turn of the main thread that has ended. */
  lastTurnId: string | null;
  /** The threads whose turn was asked for or spawned, and has not begun yet. */
  expectedTurns: string[];
  goalActive: boolean;
  cancelling: boolean;
  requests: Record<string, Pending>;
  /** Proposed changes by item id, because the approval request carries only that id. */
  fileChanges: Record<string, { paths: string[]; detail: string }>;
  streamed: { itemId: string; length: number } | null;
  answerKey: string | null;
  /** The main thread's last result, held while a goal or a sub-agent goes on. */
  outcome: TurnOutcome | null;
  /** A plan is the turn's answer, whatever the model says after it. */
  planKey: string | null;
  /** Why the turn is no success, even if Codex says that it is. */
  incomplete: Said | null;
  quotaResetsAt: number | null;
  /** Whether the quota that is spent is one model's own. */
  isModelSpent: boolean;
  /** The last total seen, as Codex repeats its usage notice. */
  countedTokens: Record<string, number>;
  runningCommands: string[];
}

export type CodexStep = AdapterStep<CodexState>;
