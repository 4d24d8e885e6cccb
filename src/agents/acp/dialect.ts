import type { McpServer, RequestPermissionRequest } from "@agentclientprotocol/sdk";
import type { Question } from "../../contract/views.ts";
import type { Response } from "../../core/rule.ts";
import type { AgentConfig } from "../adapter.ts";
import type { ToolFacts } from "./state.ts";

/** A request that only one agent makes. Its params are stored until it is answered. */
export interface Extension<Params = never> {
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
  asQuestion?(request: RequestPermissionRequest, facts: ToolFacts): { extension: string; params: object } | null;
  /** For a request that cannot be judged until a later update brings the call's input. */
  lacksInput?(facts: ToolFacts): boolean;
  /** Its own "always" would be saved beyond this task, so Cockpit alone remembers it. */
  savesGrants?: true;
  /** It gets the system prompt at launch, and needs no block before the first message. */
  hasSystemPrompt?: true;
  /** What its model ids have before the ones that users see. */
  modelPrefix?: string;
}
