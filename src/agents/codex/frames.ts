// The parts of the Codex app-server's messages that Cockpit reads.

export interface ListedModel {
  id: string;
  displayName?: string;
  isDefault?: boolean;
  supportedReasoningEfforts?: { reasoningEffort: string }[];
  serviceTiers?: { id: string }[];
  inputModalities?: string[];
}

export interface ThreadOpened {
  thread: { id: string };
  approvalsReviewer?: string;
}

export type Item = { id: string } & (
  | { type: "userMessage" }
  | { type: "agentMessage"; text: string; delivery?: string | null; questions?: { title: string }[] | null }
  | { type: "commandExecution"; command: string; aggregatedOutput?: string | null }
  | { type: "fileChange"; changes: { path: string; diff: string }[] }
  | { type: "mcpToolCall"; server: string; tool: string; arguments: unknown; result?: { content?: unknown } | null }
  | { type: "subAgentActivity"; kind: string; agentThreadId: string }
);

export interface Turn {
  id: string;
  status: string;
  error?: { message: string; codexErrorInfo?: unknown } | null;
}

interface RateWindow {
  usedPercent: number;
  resetsAt?: number | null;
}

export interface TokenCounts {
  totalTokens: number;
  inputTokens: number;
  cachedInputTokens: number;
  outputTokens: number;
}

/** The fields of all notifications; each method has only some of them. */
export interface Notice {
  threadId: string;
  turn: Turn;
  item: Item;
  itemId: string;
  delta: string;
  requestId: string | number;
  goal: { status: string };
  tokenUsage: { total: TokenCounts; last: TokenCounts };
  rateLimits: { primary?: RateWindow | null; secondary?: RateWindow | null };
  threadSettings: { approvalsReviewer: string };
}

/** The fields of all requests, likewise. */
export interface Asked {
  itemId: string;
  command?: string | null;
  cwd?: string | null;
  reason?: string | null;
  additionalPermissions?: object | null;
  networkApprovalContext?: object | null;
  permissions: object;
  serverName: string;
  message: string;
  url?: string;
  requestedSchema?: { required?: string[] };
  _meta?: { tool_params?: unknown } | null;
  questions: {
    id: string;
    question: string;
    isOther?: boolean;
    options?: { label: string; description?: string }[] | null;
  }[];
}
