// The parts of the Agent Client Protocol's messages that Cockpit reads.
import * as z from "zod";
import { amount, anything, listOf, optional, optionalText, orUnknownKind, record, shownText } from "../frame-checks.ts";

export const initializeResult = z.object({
  agentCapabilities: optional(
    z.object({ loadSession: anything, sessionCapabilities: optional(record), promptCapabilities: optional(record) }),
  ),
  agentInfo: optional(z.object({ version: optionalText })),
  _meta: optional(z.object({ agentVersion: optionalText })),
});

const choice = z.object({ value: z.string(), name: optionalText });

const configOption = z.object({
  id: z.string(),
  category: optionalText,
  type: optionalText,
  currentValue: optionalText,
  /** Choices, or groups of them. */
  options: optional(listOf(z.union([choice, z.object({ options: listOf(choice) })]))),
});

export const sessionResult = z.object({
  sessionId: optionalText,
  configOptions: optional(listOf(configOption)),
  /** Older agents list their models here, and not as an option. */
  models: optional(
    z.object({
      currentModelId: optionalText,
      availableModels: optional(listOf(z.object({ modelId: z.string(), name: optionalText }))),
    }),
  ),
});

const usage = optional(
  z.object({ inputTokens: optional(amount), outputTokens: optional(amount), cachedReadTokens: optional(amount) }),
);

/** Any reply to a prompt ends its turn, so nothing in it is required. */
export const promptResult = optional(
  z.object({ stopReason: optionalText, usage, _meta: optional(z.object({ usage })) }),
);

const contentBlock = z.object({ type: z.string(), text: optionalText });

/** Stands in for a path that cannot be read. It is in none of the task's folders, so `accept-edits` still asks. */
const UNREADABLE_PATH = "";

const toolContent = z
  .discriminatedUnion("type", [
    z.object({
      type: z.literal("diff"),
      path: z.string().catch(UNREADABLE_PATH),
      oldText: optionalText,
      newText: z.string().catch(""),
    }),
    z.object({ type: z.literal("content"), content: contentBlock }),
    z.object({ type: z.literal("other") }),
  ])
  .catch({ type: "other" });

const location = z.object({ path: z.string() }).catch({ path: UNREADABLE_PATH });

const toolCall = z.object({
  toolCallId: z.string(),
  title: shownText,
  kind: shownText,
  status: optionalText,
  content: optional(z.array(toolContent)),
  locations: z
    .array(location)
    .nullish()
    .catch(() => [{ path: UNREADABLE_PATH }]),
  rawInput: anything,
});

export const permissionRequest = z.object({
  // The request can be shown and answered without knowing which call it belongs to.
  toolCall: toolCall.extend({ toolCallId: z.string().catch("") }),
  options: listOf(z.object({ optionId: z.string(), kind: z.string().catch(""), name: z.string().catch("") })),
});

const update = z.discriminatedUnion("sessionUpdate", [
  z.object({
    sessionUpdate: z.literal("available_commands_update"),
    availableCommands: listOf(z.object({ name: z.string() })),
  }),
  z.object({ sessionUpdate: z.literal("agent_message_chunk"), content: contentBlock }),
  toolCall.extend({ sessionUpdate: z.literal(["tool_call", "tool_call_update"]) }),
  z.object({ sessionUpdate: z.literal("usage_update"), cost: optional(z.object({ currency: z.string(), amount })) }),
]);

export const sessionNotification = z.object({ sessionId: optionalText, update: orUnknownKind(update) });

export type InitializeResult = z.infer<typeof initializeResult>;
export type SessionResult = z.infer<typeof sessionResult>;
export type ConfigOption = z.infer<typeof configOption>;
export type Choice = z.infer<typeof choice>;
export type ContentBlock = z.infer<typeof contentBlock>;
export type ToolContent = z.infer<typeof toolContent>;
export type ToolCall = z.infer<typeof toolCall>;
export type PermissionRequest = z.infer<typeof permissionRequest>;
export type SessionUpdate = z.infer<typeof update>;
