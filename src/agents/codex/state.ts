import type { ApprovalMode } from "../../contract/views.ts";
import type { TurnOutcome } from "../../core/agent-events.ts";
import type { AgentOptions } from "../../core/task.ts";
import type { AdapterStep } from "../adapter.ts";
import type { RpcId, RpcState } from "../json-rpc.ts";

export type Purpose = "initialize" | "account" | "quota" | "models" | "thread" | "turn" | "settings" | "other";

export type Pending = { id: RpcId } & (
  | { kind: "decision" | "elicitation"; grants: string[] }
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
  quotaResetsAt: number | null;
  /** The last total seen, as Codex repeats its usage notice. */
  countedTokens: Record<string, number>;
  runningCommands: string[];
}

export type CodexStep = AdapterStep<CodexState>;
