// Each ACP agent's own quirks.

import type { McpServer } from "@agentclientprotocol/sdk";
import * as z from "zod";
import { QUESTION_TOOL } from "../../contract/tool-names.ts";
import type { Question } from "../../contract/views.ts";
import type { Response } from "../../core/task/rule.ts";
import type { LaunchConfig } from "../adapter.ts";
import { listOf, optional, optionalText, shownText } from "../frame-checks.ts";
import { type AskedQuestion, answersByText, askedQuestions, toQuestions } from "../questions.ts";
import { type PermissionRequest, type PlanEntries, permissionRequest, planEntries, type ToolCall } from "./frames.ts";
import type { ToolFacts } from "./state.ts";

/** A request that only one agent makes. Its params are stored until it is answered. */
interface Extension<Params extends object = object> {
  schema: z.ZodType<Params>;
  ask(params: Params): { questions: Question[] } | { plan: string };
  /** A null response means that the turn was cancelled. */
  reply(params: Params, response: Response | null): object;
}

/** Where an agent departs from plain ACP. */
export interface Dialect {
  args?(config: LaunchConfig): string[];
  sessionMeta?(config: LaunchConfig): object;
  mcpServers?(config: LaunchConfig): McpServer[];
  extensions?: Record<string, Extension>;
  /** For an agent whose questions come as permission requests: the extension that takes this one, and its params. */
  asQuestion?(request: PermissionRequest, facts: ToolFacts): { extension: string; params: object } | null;
  /** For a request that cannot be judged until a later update brings the call's input. */
  lacksInput?(facts: ToolFacts): boolean;
  /** For an agent whose to-do list shows only in the input of a tool. */
  todosIn?(call: ToolCall): PlanEntries | undefined;
  /** Its "always" ends with the session. Any other agent might save it for later tasks, and so is told "once". */
  keepsGrantsToSession?: true;
  /** It is told the approval mode when its session opens, and is not switched to a mode that asks. */
  takesApprovalMode?: true;
  /** It may want `authenticate` before a session. With other agents, that would open a browser. */
  authenticates?: true;
  /** The tokens that end a turn are those of the whole process so far. */
  hasRunningTotals?: true;
  /** It sends its own remarks and the model's errors as text of the answer, after "Info: " and "Error: ". */
  mixesRemarksIn?: true;
  /** It gets the system prompt at launch, and needs no block before the first message. */
  hasSystemPrompt?: true;
  /** A prefix of the agent's model ids that is hidden from users. */
  modelPrefix?: string;
}

const grokQuestion: Extension<{ questions: AskedQuestion[] }> = {
  schema: z.object({ questions: askedQuestions }),
  ask: ({ questions }) => ({ questions: toQuestions(questions) }),
  reply: ({ questions }, response) =>
    response?.kind === "answer"
      ? { outcome: "accepted", answers: Object.fromEntries(answersByText(questions, response.answers)) }
      : { outcome: "cancelled" },
};

const grokPlan: Extension<{ planContent?: string }> = {
  schema: z.object({ planContent: shownText }),
  ask: ({ planContent }) => ({ plan: planContent ?? "Leave plan mode, and carry the plan out" }),
  reply: (_params, response) => ({ outcome: response?.kind === "approve" ? "approved" : "cancelled" }),
};

export const grok: Dialect = {
  args: () => ["agent", "--no-leader", "stdio"],
  // Both are stated, so that a default in the user's own config cannot widen the task's mode.
  sessionMeta: ({ options }) => ({
    autoMode: options.approvalMode === "auto",
    yoloMode: options.approvalMode === "full-access",
  }),
  extensions: { "_x.ai/ask_user_question": grokQuestion, "_x.ai/exit_plan_mode": grokPlan },
  takesApprovalMode: true,
};

const cursorQuestions = z.object({
  questions: z.array(
    z.object({
      id: z.string(),
      prompt: z.string(),
      allowMultiple: optional(z.boolean()),
      options: listOf(z.object({ id: z.string(), label: z.string() })),
    }),
  ),
});

const cursorQuestion: Extension<z.infer<typeof cursorQuestions>> = {
  schema: cursorQuestions,
  ask: ({ questions }) => ({
    questions: questions.map(({ id, prompt, options, allowMultiple = false }) => ({
      id,
      question: prompt,
      options: options.map(({ label }) => ({ label, description: "" })),
      multiSelect: allowMultiple,
      allowFreeText: false,
    })),
  }),
  reply({ questions }, response) {
    if (response?.kind !== "answer") return { outcome: { outcome: "cancelled" } };
    const answers = questions.map(({ id: questionId, options }) => ({
      questionId,
      selectedOptionIds: options
        .filter(({ label }) => response.answers[questionId]?.includes(label))
        .map(({ id }) => id),
    }));
    return { outcome: { outcome: "answered", answers } };
  },
};

const cursorPlan: Extension<{ plan: string }> = {
  schema: z.object({ plan: z.string() }),
  ask: ({ plan }) => ({ plan }),
  reply(_params, response) {
    if (!response) return { outcome: { outcome: "cancelled" } };
    return { outcome: { outcome: response.kind === "approve" ? "accepted" : "rejected" } };
  },
};

export const cursor: Dialect = {
  args: () => ["acp"],
  extensions: { "cursor/ask_question": cursorQuestion, "cursor/create_plan": cursorPlan },
  authenticates: true,
};

export const qoder: Dialect = {
  args: ({ systemPrompt }) => ["--acp", ...(systemPrompt ? ["--append-system-prompt", systemPrompt] : [])],
  hasSystemPrompt: true,
};

export const selecting = (optionId: string | undefined): object => ({
  outcome: optionId === undefined ? { outcome: "cancelled" } : { outcome: "selected", optionId },
});

const antigravityQuestion: Extension<PermissionRequest> = {
  schema: permissionRequest,
  ask: ({ toolCall, options }) => ({
    questions: toQuestions(
      [{ question: toolCall.title ?? "Choose", options: options.map(({ name }) => ({ label: name })) }],
      false,
    ),
  }),
  reply({ options }, response) {
    const [choice] = response?.kind === "answer" ? Object.values(response.answers).flat() : [];
    return selecting(options.find(({ name }) => name === choice)?.optionId);
  },
};

export const antigravity: Dialect = {
  args: () => ["acp"],
  extensions: { interaction: antigravityQuestion },
  asQuestion: (request) =>
    request.toolCall.toolCallId.startsWith("interaction_") ? { extension: "interaction", params: request } : null,
};

/**
 * OpenCode's own question tool hangs over ACP, so it gets Cockpit's. That tool's permission request is shown as the
 * question. Once the user has answered, the tool is allowed to run, and it fetches the answer.
 */
const questionTool: Extension<{ questions: AskedQuestion[]; allow?: string }> = {
  schema: z.object({ questions: askedQuestions, allow: optionalText }),
  ask: ({ questions }) => ({ questions: toQuestions(questions) }),
  reply: ({ allow }, response) => selecting(response ? allow : undefined),
};

const QUESTION_TITLE = `cockpit_${QUESTION_TOOL}`;

const todoInput = z.object({ todos: planEntries });

export const OPENCODE_PROVIDER = "cockpit";

export const openCode: Dialect = {
  args: () => ["acp", "--hostname", "127.0.0.1", "--port", "0"],
  mcpServers({ cockpit }) {
    if (!cockpit) return [];
    const [command = "", ...args] = cockpit.command;
    const env = Object.entries(cockpit.variables).map(([name, value]) => ({ name, value }));
    return [{ name: "cockpit", command, args: [...args, "mcp", "question"], env }];
  },
  extensions: { [QUESTION_TOOL]: questionTool },
  asQuestion({ options }, { title, questions }) {
    const allow = options.find(({ kind }) => kind === "allow_once")?.optionId;
    return title === QUESTION_TITLE && questions ? { extension: QUESTION_TOOL, params: { questions, allow } } : null;
  },
  lacksInput: ({ title, questions }) => title === QUESTION_TITLE && !questions,
  todosIn: ({ title, rawInput }) => (title === "todowrite" ? todoInput.safeParse(rawInput).data?.todos : undefined),
  keepsGrantsToSession: true,
  hasSystemPrompt: true,
  modelPrefix: `${OPENCODE_PROVIDER}/`,
};

export const added: Dialect = { authenticates: true };

/** Quirks that go with a program under whatever id it is run, by the name that it gives itself. */
export const dialectsByName = new Map<string | null, Dialect>([
  ["Copilot", { hasRunningTotals: true, mixesRemarksIn: true, authenticates: undefined }],
  ["gemini-cli", { authenticates: undefined }],
]);
