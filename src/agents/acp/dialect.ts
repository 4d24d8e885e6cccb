import type { McpServer } from "@agentclientprotocol/sdk";
import type * as z from "zod";
import type { Question } from "../../contract/views.ts";
import type { Response } from "../../core/rule.ts";
import type { AgentConfig } from "../adapter.ts";
import type { PermissionRequest } from "./frames.ts";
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
  args?(config: AgentConfig): string[];
  sessionMeta?(config: AgentConfig): object;
  mcpServers?(config: AgentConfig): McpServer[];
  extensions?: Record<string, Extension>;
  /** For an agent whose questions come as permission requests: the extension that takes this one, and its params. */
  asQuestion?(request: PermissionRequest, facts: ToolFacts): { extension: string; params: object } | null;
  /** For a request that cannot be judged until a later update brings the call's input. */
  lacksInput?(facts: ToolFacts): boolean;
  /** The agent would save an "always" beyond this task, so it is told "once" and Cockpit remembers the grant. */
  savesGrants?: true;
  /** It gets the system prompt at launch, and needs no block before the first message. */
  hasSystemPrompt?: true;
  /** A prefix of the agent's model ids that is hidden from users. */
  modelPrefix?: string;
}
