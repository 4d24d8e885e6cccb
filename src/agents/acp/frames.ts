// The parts of the Agent Client Protocol's messages that Cockpit reads.

import * as z from "zod";
import { todo } from "../../contract/items.ts";
import { amount, anything, listOf, optional, optionalText, orUnknownKind, record, shownText } from "../frame-checks.ts";
import { formSchema } from "../questions.ts";

export const initializeResult = z.object({
  agentCapabilities: optional(
    z.object({ loadSession: anything, sessionCapabilities: optional(record), promptCapabilities: optional(record) }),
  ),
  agentInfo: optional(z.object({ name: optionalText, version: optionalText })),
  authMethods: optional(listOf(z.object({ id: z.string(), type: optionalText }))),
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
  modes: optional(
    z.object({ currentModeId: optionalText, availableModes: optional(listOf(z.object({ id: z.string() }))) }),
  ),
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

const exitCode = optional(z.int());

/** ACP has no field for an exit code, so each agent has found a place of its own. */
const rawOutput = z
  .object({
    exitCode,
    exit_code: exitCode,
    metadata: optional(z.object({ exit: exitCode })),
    contents: optional(listOf(z.object({ exitCode: z.int() }))),
  })
  .transform((output) => ({
    exitCode: output.exitCode ?? output.exit_code ?? output.metadata?.exit ?? output.contents?.[0]?.exitCode,
  }));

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
  rawOutput: optional(rawOutput),
});

export const permissionRequest = z.object({
  // The request can be shown and answered without knowing which call it belongs to.
  toolCall: toolCall.extend({ toolCallId: z.string().catch("") }),
  options: listOf(z.object({ optionId: z.string(), kind: z.string().catch(""), name: z.string().catch("") })),
});

export const planEntries = listOf(z.object({ content: z.string(), status: todo.shape.status.catch("pending") }));

const update = z.discriminatedUnion("sessionUpdate", [
  z.object({
    sessionUpdate: z.literal("available_commands_update"),
    availableCommands: listOf(
      z.object({ name: z.string(), description: optionalText, input: optional(z.object({ hint: optionalText })) }),
    ),
  }),
  z.object({
    sessionUpdate: z.literal(["agent_message_chunk", "agent_thought_chunk"]),
    content: contentBlock,
    messageId: optionalText,
  }),
  toolCall.extend({ sessionUpdate: z.literal(["tool_call", "tool_call_update"]) }),
  z.object({
    sessionUpdate: z.literal("plan"),
    entries: planEntries,
  }),
  z.object({ sessionUpdate: z.literal("current_mode_update"), currentModeId: z.string() }),
  z.object({
    sessionUpdate: z.literal("usage_update"),
    used: optional(amount),
    size: optional(amount),
    cost: optional(z.object({ currency: z.string(), amount })),
  }),
]);

export const cancelledRequest = z.object({ requestId: z.union([z.string(), z.number()]) });

export const elicitation = z.object({ message: shownText, url: shownText, requestedSchema: optional(formSchema) });

export const sessionNotification = z.object({ sessionId: optionalText, update: orUnknownKind(update) });

export type InitializeResult = z.infer<typeof initializeResult>;
export type SessionResult = z.infer<typeof sessionResult>;
export type ConfigOption = z.infer<typeof configOption>;
export type Choice = z.infer<typeof choice>;
export type ContentBlock = z.infer<typeof contentBlock>;
export type ToolCall = z.infer<typeof toolCall>;
export type PermissionRequest = z.infer<typeof permissionRequest>;
export type SessionUpdate = z.infer<typeof update>;
export type PlanEntries = z.infer<typeof planEntries>;
