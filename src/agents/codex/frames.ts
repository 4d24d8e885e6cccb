// The parts of the Codex app-server's messages that Cockpit reads.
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
import { questionOption } from "../questions.ts";

const id = z.string();
const textOrEmpty = z.string().catch("");

const rateWindow = z.object({ usedPercent: amount, resetsAt: optional(epochSeconds) });
const rateLimits = z.object({ primary: optional(rateWindow), secondary: optional(rateWindow) });

const listedModel = z.object({
  id,
  displayName: optionalText,
  isDefault: optional(z.boolean()),
  supportedReasoningEfforts: optional(listOf(z.object({ reasoningEffort: z.string() }))),
  serviceTiers: optional(listOf(z.object({ id }))),
  inputModalities: optional(listOf(z.string())),
});

/** The results of Cockpit's calls. Those that are optional as a whole let the start or the turn go on without them. */
export const results = {
  initialize: optional(z.object({ userAgent: optionalText })),
  account: optional(z.object({ account: optional(record), requiresOpenaiAuth: anything })),
  quota: optional(z.object({ rateLimits })),
  models: z.object({ data: listOf(listedModel) }),
  thread: z.object({ thread: z.object({ id }), approvalsReviewer: optionalText }),
  turn: optional(z.object({ turn: z.object({ id }) })),
};

const item = z.discriminatedUnion("type", [
  z.object({ type: z.literal("userMessage") }),
  z.object({ type: z.literal("agentMessage"), id, text: textOrEmpty, delivery: optionalText }),
  z.object({ type: z.literal("commandExecution"), id, command: textOrEmpty, aggregatedOutput: optionalText }),
  // Every path must be readable, or an earlier grant for the other paths would approve the whole change.
  z.object({ type: z.literal("fileChange"), id, changes: z.array(z.object({ path: z.string(), diff: textOrEmpty })) }),
  z.object({
    type: z.literal("mcpToolCall"),
    id,
    server: textOrEmpty,
    tool: textOrEmpty,
    arguments: anything,
    result: optional(z.object({ content: anything })),
  }),
  z.object({ type: z.literal("subAgentActivity"), kind: z.string(), agentThreadId: id }),
]);

const endedTurn = z.object({
  id: optionalText,
  status: optionalText,
  error: optional(z.object({ message: optionalText, codexErrorInfo: anything })),
});

const tokenUsage = z.object({
  total: z.object({ totalTokens: amount }),
  last: z.object({ inputTokens: amount, cachedInputTokens: amount.catch(0), outputTokens: amount }),
});

const inThread = z.object({ threadId: id });

export const codexNotification = orUnknownKind(
  z.discriminatedUnion("method", [
    z.object({ method: z.literal("turn/started"), params: inThread.extend({ turn: z.object({ id }) }) }),
    z.object({ method: z.literal("turn/completed"), params: inThread.extend({ turn: endedTurn }) }),
    z.object({
      method: z.literal(["item/started", "item/completed"]),
      params: inThread.extend({ item: orUnknownKind(item) }),
    }),
    z.object({
      method: z.literal("item/agentMessage/delta"),
      params: inThread.extend({ itemId: id, delta: z.string() }),
    }),
    z.object({
      method: z.literal("serverRequest/resolved"),
      params: z.object({ requestId: z.union([id, z.number()]) }),
    }),
    z.object({
      method: z.literal(["thread/goal/updated", "thread/goal/cleared"]),
      params: inThread.extend({ goal: optional(z.object({ status: z.string() })) }),
    }),
    z.object({
      method: z.literal("thread/settings/updated"),
      params: inThread.extend({ threadSettings: z.object({ approvalsReviewer: optionalText }) }),
    }),
    z.object({ method: z.literal("thread/tokenUsage/updated"), params: inThread.extend({ tokenUsage }) }),
    z.object({ method: z.literal("account/rateLimits/updated"), params: z.object({ rateLimits }) }),
  ]),
);

const question = z.object({
  id,
  question: z.string(),
  isOther: optional(z.boolean()),
  options: optional(listOf(questionOption)),
});

export const codexRequest = orUnknownKind(
  z.discriminatedUnion("method", [
    z.object({
      method: z.literal("item/commandExecution/requestApproval"),
      params: z.object({
        command: shownText,
        cwd: anything,
        reason: shownText,
        additionalPermissions: anything,
        networkApprovalContext: anything,
      }),
    }),
    z.object({
      method: z.literal("item/fileChange/requestApproval"),
      params: z.object({ itemId: textOrEmpty, reason: shownText }),
    }),
    z.object({
      method: z.literal("item/permissions/requestApproval"),
      params: z.object({ permissions: record, reason: shownText }),
    }),
    z.object({
      method: z.literal("mcpServer/elicitation/request"),
      params: z.object({
        serverName: shownText,
        message: shownText,
        url: shownText,
        requestedSchema: optional(z.object({ required: optional(z.array(z.unknown())) })),
        _meta: optional(z.object({ tool_params: anything })),
      }),
    }),
    z.object({ method: z.literal("item/tool/requestUserInput"), params: z.object({ questions: z.array(question) }) }),
  ]),
);

export type ListedModel = z.infer<typeof listedModel>;
export type ThreadOpened = z.infer<typeof results.thread>;
export type Item = z.infer<typeof item>;
export type EndedTurn = z.infer<typeof endedTurn>;
export type TokenUsage = z.infer<typeof tokenUsage>;
export type RateLimits = z.infer<typeof rateLimits>;
export type CodexQuestion = z.infer<typeof question>;
export type ApprovalRequest = Exclude<z.infer<typeof codexRequest>, null | { method: "item/tool/requestUserInput" }>;
