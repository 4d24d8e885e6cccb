// The parts of Claude Code's stream-json frames that Cockpit reads.

import type { AskedQuestion } from "../questions.ts";

export interface ToolInput {
  command?: string;
  dangerouslyDisableSandbox?: boolean;
  file_path?: string;
  content?: string;
  old_string?: string;
  new_string?: string;
  plan?: string;
  questions?: AskedQuestion[];
}

export interface Suggestion {
  type: string;
  behavior?: string;
  rules?: { toolName: string; ruleContent?: string }[];
  directories?: string[];
}

export interface ToolRequest {
  subtype: string;
  tool_name: string;
  input: ToolInput;
  permission_suggestions?: Suggestion[];
}

export type Block =
  | { type: "text"; text: string }
  | { type: "tool_use"; id: string; name: string; input: ToolInput }
  | { type: "tool_result"; tool_use_id: string; content?: string | Block[] };

export interface Greeting {
  commands?: { name: string }[];
  models?: { value: string; displayName?: string; supportedEffortLevels?: string[] }[];
  claude_code_version?: string;
  account?: {
    tokenSource?: string;
    apiKeySource?: string;
    apiProvider?: string;
    email?: string;
    subscriptionType?: string;
  };
  current_permission_mode?: string;
  mode?: string;
}

export interface ControlResponse {
  subtype: string;
  request_id: string;
  response?: Greeting;
  error?: string;
}

export interface ResultFrame {
  type: "result";
  uuid?: string;
  session_id?: string;
  is_error?: boolean;
  result?: string;
  errors?: string[];
  user_message_uuids?: string[];
  total_cost_usd?: number;
  usage?: {
    input_tokens?: number;
    output_tokens?: number;
    cache_read_input_tokens?: number;
    cache_creation_input_tokens?: number;
  };
}

export interface SystemFrame {
  type: "system";
  subtype: string;
  state?: string;
  permissionMode?: string;
  task_id?: string;
}

export interface AssistantFrame {
  type: "assistant";
  session_id?: string;
  parent_tool_use_id?: string | null;
  error?: string;
  message: { id: string; content: Block[] };
}

export interface StreamFrame {
  type: "stream_event";
  parent_tool_use_id?: string | null;
  event: { type: string; message?: { id: string }; delta?: { text?: string } };
}

export interface RateLimit {
  status: string;
  rateLimitType?: string;
  /** From 0 to 1. */
  utilization?: number;
  resetsAt?: number;
}

export type Frame =
  | ResultFrame
  | SystemFrame
  | AssistantFrame
  | StreamFrame
  | { type: "user"; message: { content: string | Block[] } }
  | { type: "command_lifecycle"; command_uuid: string }
  | { type: "rate_limit_event"; rate_limit_info: RateLimit }
  | { type: "control_request"; request_id: string; request: ToolRequest }
  | { type: "control_cancel_request"; request_id: string }
  | { type: "control_response"; response: ControlResponse };
