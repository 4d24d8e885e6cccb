// The parts of Claude Code's stream-json frames that Cockpit reads.
import * as z from "zod";
import {
  amount,
  anything,
  epochSeconds,
  listOf,
  optional,
  optionalText,
  orUnknownKind,
  record,
  shownText,
} from "../frame-checks.ts";
import { askedQuestions } from "../questions.ts";

/** The fields of Claude's own tools. An MCP tool may use the same names for anything. */
export const toolInput = z.object({
  command: optionalText,
  file_path: optionalText,
  content: optionalText,
  old_string: optionalText,
  new_string: optionalText,
  plan: optionalText,
  questions: optional(askedQuestions),
});

/** A rule with unreadable content is left out whole. Without its content, it would allow every use of the tool. */
const rule = z.object({ toolName: z.string(), ruleContent: z.string().nullish() });

const suggestion = z.object({
  type: z.string(),
  behavior: optionalText,
  rules: optional(listOf(rule)),
  directories: optional(listOf(z.string())),
});

export const toolRequest = z.object({
  tool_name: z.string(),
  input: record,
  permission_suggestions: optional(listOf(suggestion)),
});

const textBlock = z.object({ type: z.literal("text"), text: z.string() });

const block = z.discriminatedUnion("type", [
  textBlock,
  z.object({ type: z.literal("tool_use"), id: z.string(), name: z.string(), input: record }),
  z.object({
    type: z.literal("tool_result"),
    tool_use_id: z.string(),
    content: optional(z.union([z.string(), listOf(textBlock)])),
  }),
]);

const listedModel = z.object({
  value: z.string(),
  displayName: optionalText,
  supportedEffortLevels: optional(listOf(z.string())),
});

const greeting = z.object({
  commands: optional(listOf(z.object({ name: z.string() }))),
  models: optional(listOf(listedModel)),
  claude_code_version: optionalText,
  account: optional(
    z.object({
      tokenSource: optionalText,
      apiKeySource: optionalText,
      apiProvider: optionalText,
      email: optionalText,
      subscriptionType: optionalText,
    }),
  ),
  current_permission_mode: optionalText,
  mode: optionalText,
});

const controlResponse = z.object({ request_id: z.string(), response: optional(greeting), error: shownText });

const resultFrame = z.object({
  type: z.literal("result"),
  uuid: optionalText,
  session_id: optionalText,
  is_error: anything,
  result: optionalText,
  errors: optional(listOf(z.string())),
  user_message_uuids: optional(z.array(z.string())),
  total_cost_usd: optional(amount),
  usage: optional(
    z.object({
      input_tokens: optional(amount),
      output_tokens: optional(amount),
      cache_read_input_tokens: optional(amount),
      cache_creation_input_tokens: optional(amount),
    }),
  ),
});

const systemFrame = z.object({
  type: z.literal("system"),
  subtype: z.string(),
  state: optionalText,
  permissionMode: optionalText,
  task_id: optionalText,
});

const assistantFrame = z.object({
  type: z.literal("assistant"),
  uuid: optionalText,
  session_id: optionalText,
  parent_tool_use_id: anything,
  error: shownText,
  message: z.object({ id: z.string(), content: listOf(block) }),
});

const streamFrame = z.object({
  type: z.literal("stream_event"),
  parent_tool_use_id: anything,
  event: z.object({
    message: optional(z.object({ id: z.string() })),
    delta: optional(z.object({ text: optionalText })),
  }),
});

const rateLimit = z.object({
  status: optionalText,
  rateLimitType: optionalText,
  /** From 0 to 1. */
  utilization: optional(amount),
  resetsAt: optional(epochSeconds),
});

/** The rest of a request is checked once its subtype is known. */
const controlRequest = z.looseObject({ subtype: shownText });

export const claudeFrame = orUnknownKind(
  z.discriminatedUnion("type", [
    resultFrame,
    systemFrame,
    assistantFrame,
    streamFrame,
    z.object({ type: z.literal("user"), message: z.object({ content: z.union([z.string(), listOf(block)]) }) }),
    z.object({ type: z.literal("command_lifecycle"), command_uuid: z.string() }),
    z.object({ type: z.literal("rate_limit_event"), rate_limit_info: rateLimit }),
    z.object({ type: z.literal("control_request"), request_id: z.string(), request: controlRequest }),
    z.object({ type: z.literal("control_cancel_request"), request_id: z.string() }),
    z.object({ type: z.literal("control_response"), response: controlResponse }),
  ]),
);

export type ToolRequest = z.infer<typeof toolRequest>;
export type ControlRequest = z.infer<typeof controlRequest>;
export type Block = z.infer<typeof block>;
export type Greeting = z.infer<typeof greeting>;
export type ControlResponse = z.infer<typeof controlResponse>;
export type ResultFrame = z.infer<typeof resultFrame>;
export type SystemFrame = z.infer<typeof systemFrame>;
export type AssistantFrame = z.infer<typeof assistantFrame>;
export type StreamFrame = z.infer<typeof streamFrame>;
export type RateLimit = z.infer<typeof rateLimit>;
