import type { McpServer } from "@agentclientprotocol/sdk";
import type * as z from "zod";
import type { Question } from "../../contract/views.ts";
import type { Response } from "../../core/task/rule.ts";
import type { LaunchConfig } from "../adapter.ts";
import type { PermissionRequest, PlanEntries, ToolCall } from "./frames.ts";
import type { ToolFacts } from "./state.ts";

/** A request that only one agent makes. Its params are stored until it is answered. */
export interface Extension<Params extends object = object> {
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
